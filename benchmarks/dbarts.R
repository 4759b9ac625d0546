# Rscript dbarts.R FOLDER TRAINING_ROWS SWEEPS: reads table.csv, whose outcome is y, and writes
# the seconds taken and then the posterior mean of the later rows, or of all if there are none.
arguments <- commandArgs(trailingOnly = TRUE)
table <- read.csv(file.path(arguments[1], "table.csv"), stringsAsFactors = TRUE)
training <- seq_len(as.integer(arguments[2]))
half <- as.integer(arguments[3]) %/% 2
x <- dbarts::makeModelMatrixFromDataFrame(table[names(table) != "y"])
held_out <- length(training) < nrow(table)
set.seed(1)
seconds <- system.time(fit <- dbarts::bart(
  x[training, ], table$y[training], if (held_out) x[-training, ] else matrix(0, 0, 0),
  nskip = half, ndpost = half, keeptrainfits = !held_out, verbose = FALSE
))[["elapsed"]]
means <- colMeans(if (held_out) fit$yhat.test else fit$yhat.train)
writeLines(format(c(seconds, means), digits = 12), file.path(arguments[1], "result.txt"))
