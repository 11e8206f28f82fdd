# MALDIquant's usual workflow over a grid of settings.
# Usage: Rscript maldiquant_grid.R SPECTRA_FOLDER OUTPUT_FOLDER LOW HIGH POINTS_PER_PEAK_WIDTH
# Writes one CSV a setting: a row for each file, a column for each feature's m/z.
suppressMessages({ library(MALDIquant); library(data.table); library(parallel) })
args <- commandArgs(TRUE)
files <- sort(list.files(args[1], full.names = TRUE))
width <- as.numeric(args[5])
read <- function(file) {
  columns <- fread(text = readLines(file))
  columns <- columns[columns[[1]] >= as.numeric(args[3]) & columns[[1]] <= as.numeric(args[4])]
  createMassSpectrum(columns[[1]], pmax(columns[[2]], 0))
}
raw <- lapply(files, read)
dir.create(args[2], recursive = TRUE, showWarnings = FALSE)

run <- function(transform, window, snip) {
  half <- max(round(window * width), 2)
  spectra <- if (transform == "sqrt") transformIntensity(raw, "sqrt") else raw
  # Its Savitzky-Golay coefficients are singular for very long windows.
  spectra <- tryCatch(smoothIntensity(spectra, "SavitzkyGolay", halfWindowSize = half),
                      error = function(singular) smoothIntensity(spectra, "MovingAverage", halfWindowSize = half %/% 2))
  spectra <- removeBaseline(spectra, "SNIP", iterations = round(snip * width))
  spectra <- calibrateIntensity(spectra, "TIC")
  reach <- max(round(width), half)
  align <- function(method) alignSpectra(spectra, halfWindowSize = reach, SNR = 4, tolerance = 0.003,
                                         warpingMethod = method, allowNoMatches = TRUE)
  spectra <- tryCatch(align("quadratic"), error = function(singular) align("linear"))
  for (noise in c("MAD", "SuperSmoother")) for (snr in c(2, 3)) {
    peaks <- detectPeaks(spectra, method = noise, halfWindowSize = reach, SNR = snr)
    for (tolerance in c(0.001, 0.002, 0.004)) for (share in c(0.08, 0.25)) {
      values <- intensityMatrix(filterPeaks(binPeaks(peaks, tolerance = tolerance), minFrequency = share), spectra)
      name <- sprintf("%s_sg%g_snip%g_%s_snr%g_bin%g_share%g.csv", transform, window, snip, noise, snr, tolerance, share)
      fwrite(data.table(file = basename(files), values), file.path(args[2], name))
    }
  }
}
grid <- expand.grid(transform = c("none", "sqrt"), window = c(0.5, 1, 1.5), snip = c(2.5, 5, 10),
                    stringsAsFactors = FALSE)
outcomes <- suppressWarnings(mcmapply(run, grid$transform, grid$window, grid$snip, mc.cores = detectCores()))
for (outcome in outcomes) if (inherits(outcome, "try-error")) message("a setting failed: ", outcome)
