# Rscript glmrob.R FOLDER TABLES: seconds for glmrob on that many tables simulated from its fit.
suppressMessages(library(robustbase))
arguments <- commandArgs(trailingOnly = TRUE)
table <- read.csv(file.path(arguments[1], "table.csv"))
fit <- function(table) {
  glmrob(cbind(success, total - success) ~ logdose + block, binomial, table, tcc = 1.2)
}
chances <- fitted(fit(table))
set.seed(1)
seconds <- system.time(for (each in seq_len(as.integer(arguments[2]))) {
  table$success <- rbinom(nrow(table), table$total, chances)
  fit(table)
})
cat(seconds[["user.self"]] + seconds[["sys.self"]])
