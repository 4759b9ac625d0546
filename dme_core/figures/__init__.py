"""Results to Plotly figures, by pure functions that serve the pages and reports alike."""
