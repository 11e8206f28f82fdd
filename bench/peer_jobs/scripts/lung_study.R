# The lung-risk paper's steps: filter, screen, lasso, subsamples, refit, splits and bootstrap intervals.
# Arguments: CORES FOLDER SUBSAMPLES LAMBDA
source(Sys.getenv("PEER_COMMON"))
suppressMessages({ library(glmnet); library(doParallel) })
d <- read_shared(args[2])

kept <- which(on_cores(seq_len(ncol(d$x)), function(j) {
  seen <- d$x[!is.na(d$x[, j]), j]
  centred <- seen - mean(seen)
  squares <- centred * centred
  skewness <- mean(squares * centred) / mean(squares)^1.5
  mean(seen < d$lod[j]) <= 0.25 && length(seen) >= 0.8 * nrow(d$x) && abs(skewness) <= 3
}))
case <- d$event == 1 & d$years <= 6
known <- case | d$years >= 6
x <- d$x[known, kept]
y <- 1 * case[known]
d$x <- NULL

fits <- on_cores(seq_along(kept), function(j) logistic_fit(x[, j], y))
standard <- scale(x)
standard[is.na(standard)] <- 0
products <- rowSums(on_cores(splitIndices(nrow(x), cores), function(rows) crossprod(standard[rows, ])), dims = 2)
rm(standard)
eigenvalues <- eigen(cov2cor(products), symmetric = TRUE, only.values = TRUE)$values
tests <- which(cumsum(eigenvalues) > 0.995 * sum(eigenvalues))[1]
passed <- which(2 * pnorm(-abs(fits[1, ] / fits[2, ])) < 0.05 / tests)

x <- apply(x[, passed], 2, function(column) replace(column, is.na(column), median(column, na.rm = TRUE)))
net <- stable_net(x, y, "lasso", as.integer(args[3]), as.numeric(args[4]))
design <- cbind(1, x[, net$frequency >= 0.8])
whole <- glm.fit(design, y, family = binomial())$coefficients
refit <- function(rows) glm.fit(design[rows, ], y[rows], family = binomial(), start = whole)$coefficients
aucs <- on_cores(1:1000, function(draw) {
  rows <- subsample_rows(y)
  ranks <- rank(design[-rows, ] %*% refit(rows))[y[-rows] == 1]
  (mean(ranks) - (length(ranks) + 1) / 2) / sum(y[-rows] == 0)
})
intervals <- apply(on_cores(1:1000, function(draw) refit(sample(length(y), replace = TRUE))), 1, quantile, c(0.025, 0.975))
answer(list(kept = kept, beta = fits[1, ], candidates = length(passed), split_auc = mean(aucs), intervals = intervals,
            frequency = replace(numeric(length(kept)), passed, net$frequency), excess_deviance = net$excess_deviance))
