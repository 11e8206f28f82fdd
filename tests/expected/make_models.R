# Makes models.json: glmnet, mboost, stabs and missForest on simulated data, which it holds too.
# From the project's root: Rscript tests/expected/make_models.R
suppressMessages({ library(glmnet); library(mboost); library(stabs); library(missForest); library(jsonlite) })
set.seed(1)
simulate <- function(n, p) {
  shared <- rnorm(n)
  x <- round(sweep(matrix(rnorm(n * p), n) + shared, 2, runif(p, 0.3, 3), "*") + 5, 3)
  colnames(x) <- paste0("x", seq_len(p))
  z <- scale(x)
  risk <- 1.2 * z[, 1] - z[, 2] + 0.9 * (z[, 3]^2 - 1)
  list(x = x, y = rbinom(n, 1, plogis(risk - 1)), time = ceiling(10 * rexp(n, exp(risk / 2))), event = rbinom(n, 1, 0.7))
}
tall <- simulate(120, 12)
wide <- simulate(40, 60)
net <- function(f, d, family, ...) {
  response <- if (family == "cox") cbind(time = d$time, status = d$event) else d$y
  suppressWarnings(f(d$x, response, family = family, cox.ties = "breslow", control = list(thresh = 1e-16, maxit = 1e7), ...))
}

paths <- list()
for (name in c("tall", "wide")) for (family in c("binomial", "cox")) for (alpha in c(1, 0.5, 0)) {
  d <- get(name)
  weights <- sample(0:3, nrow(d$x), TRUE, c(1, 4, 2, 1))
  factors <- c(0, round(runif(ncol(d$x) - 1, 0.5, 2), 2))
  lambda <- c(0.2, 0.1, 0.05, 0.03) * if (alpha) 1 else 10
  fit <- net(glmnet, d, family, alpha = alpha, weights = weights, penalty.factor = factors, lambda = lambda)
  paths[[length(paths) + 1]] <- list(data = name, family = family, alpha = alpha, weights = weights, factors = factors,
                                     lambda = lambda, beta = t(as.matrix(fit$beta)))
}
folds <- rep_len(1:10, 120)
tuned <- lapply(c(binomial = "binomial", cox = "cox"), function(family) {
  cv <- net(cv.glmnet, tall, family, foldid = folds, lambda = net(glmnet, tall, family)$lambda)
  list(largest = cv$lambda[1], min = cv$lambda.min, `1se` = cv$lambda.1se)
})

boosted <- function(d, splines, steps) {
  frame <- data.frame(scale(d$x, scale = FALSE), one = 1, y = factor(d$y))
  control <- boost_control(mstop = steps)
  if (!splines) return(glmboost(y ~ . - one, frame, family = Binomial(), control = control))
  learners <- c("bols(one, intercept = FALSE)", sprintf("bols(%s, intercept = FALSE)", colnames(d$x)),
                sprintf("bbs(%s, center = TRUE, df = 1)", colnames(d$x)))
  gamboost(reformulate(learners, "y"), frame, family = Binomial(), control = control)
}
boosting <- list()
for (name in c("tall", "wide")) for (splines in c(FALSE, TRUE)) {
  d <- get(name)
  model <- boosted(d, splines, 200)
  beyond <- sweep(d$x[1:6, ], 1, c(1, 1, 0, 0.4, 1.7, 2.5), "*")
  predicted <- suppressWarnings(predict(model, data.frame(sweep(beyond, 2, colMeans(d$x)), one = 1)))
  samples <- cv(model.weights(model), B = 4, strata = factor(d$y))
  halves <- subsample(model.weights(model), B = 10, strata = factor(d$y))
  stable <- stabsel(model, q = 5, cutoff = 0.75, folds = halves, B = 10, papply = lapply)
  boosting[[length(boosting) + 1]] <- list(
    data = name, splines = splines, fitted = c(fitted(model)), beyond = beyond, predicted = c(predicted),
    samples = t(samples), risk = unclass(cvrisk(model, folds = samples, papply = lapply))[, c(1, 51, 201)],
    halves = t(halves), frequencies = unname(stable$max))
}
halves <- subsample(rep(1, 120), B = 10, strata = factor(tall$y))
# stabs' own glmnet.lasso also counts a variable that enters only while glmnet is still iterating.
first_to_enter <- function(x, y, q) {
  inside <- as.matrix(glmnet(x, y, family = "binomial", control = list(thresh = 1e-12))$beta != 0)
  list(selected = inside[, max(which(colSums(t(apply(inside, 1, cummax))) <= q))], path = NULL)
}
lasso <- stabsel(tall$x, tall$y, fitfun = first_to_enter, q = 5, cutoff = 0.75, folds = halves, B = 10, papply = lapply)

bounds <- list()
for (assumption in c("unimodal", "none")) for (given in list(
  list(p = 333, q = 10, PFER = 2), list(p = 100, q = 12, PFER = 2), list(p = 663, cutoff = 0.6, PFER = 4),
  list(p = 200, cutoff = 0.9, PFER = 1), list(p = 500, q = 20, cutoff = 0.7), list(p = 57, q = 8, cutoff = 0.85))) {
  found <- do.call(stabsel_parameters, c(given, assumption = assumption))
  bounds[[length(bounds) + 1]] <- list(given = given, unimodal = assumption == "unimodal", q = found$q,
                                       cutoff = found$cutoff, pfer = found$PFER)
}

gaps <- matrix(runif(length(tall$x)) < 0.1, 120)
filled <- replicate(5, missForest(replace(tall$x, gaps, NA))$ximp)
write_json(list(tall = tall, wide = wide, paths = paths, folds = folds, tuned = tuned, boosting = boosting, bounds = bounds,
                lasso = list(halves = t(halves), frequencies = unname(lasso$max)),
                forest = list(gaps = gaps * 1, filled = apply(filled, 1:2, mean)[gaps])),
           "tests/expected/models.json", digits = 10, auto_unbox = TRUE)
