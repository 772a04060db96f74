# Rscript mclust.R FIRST_K LAST_K DATA OUT [DATA OUT ...]
# Writes the k that mclust chooses by BIC, and then each row's cluster.
suppressMessages(library(mclust))
arguments <- commandArgs(trailingOnly = TRUE)
components <- as.integer(arguments[1]):as.integer(arguments[2])
files <- matrix(arguments[-(1:2)], nrow = 2)
for (job in seq_len(ncol(files))) {
  data <- read.csv(files[1, job])
  set.seed(1) # large data sets start from a random subset
  fit <- Mclust(data, G = components, verbose = FALSE)
  answer <- if (is.null(fit)) integer(nrow(data) + 1) else c(fit$G, fit$classification)
  writeLines(as.character(answer), files[2, job])
}
