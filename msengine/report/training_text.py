"""The methods paragraph of `fit` and `select`, built from the settings that were run."""

from typing import Any

from .methods_text import resampling_text

_RULES = {"min": "the least deviance", "1se": "the one-standard-error rule"}


def _screen_text(model: str, settings: dict[str, Any], is_label: bool) -> str:
    covariates = ", ".join(settings["covariates"])
    regression = "univariate regression" if not covariates else f"regression adjusted for {covariates}"
    if settings.get("screen") == "gao":
        tests = settings["effective_tests"]
        return f" were screened by {regression} at p < 0.05/{tests:,} (Gao's effective number of tests)"
    if settings.get("screen") in ("t", "paired-t"):
        fold = f" and a fold change above {settings['min_fold']:g}" * bool(settings["min_fold"])
        return (
            f" were screened by a {settings['screen'].replace('-', ' ')} test at Storey's q < {settings['fdr']:g}{fold}"
        )
    if not (settings.get("top") or settings.get("fdr")):
        return " were candidates"
    test = "Wilcoxon's test" if is_label and model != "logistic" and not covariates else regression
    top = settings["top"]
    rule = f"the best {top}" if top else f"those under a false discovery rate of {settings['fdr']:g}"
    return f" were tested by {test}, and {rule} were kept"


def _stability_text(settings: dict[str, Any], found: dict[str, Any], clinical: str) -> str:
    if "cutoff" not in found:
        return "None passed, so the selection was not run"
    name, draws = settings["selector"], settings["draws"]
    if settings["scheme"] == "pairs":
        how = (
            f"on {draws} complementary pairs of stratified halves, each fit stopping at q = {found['q']} of "
            f"{found['p']} learners, which bounds the expected false selections by {found['pfer']:.3g}"
            + " if the frequencies of noise are unimodal"
            * settings["unimodal"]
        )
    else:
        how = f"at the lambda of {_RULES[settings['rule']]} in 10-fold cross-validation ({found['lambda']:.3g}), "
        if settings["scheme"] == "subsamples":
            how += f"on {draws:,} stratified subsamples of 75%"
        else:
            how += "{draws:,} times with random penalty factors (alpha {alpha:g}, weakness {weakness:g})".format(
                **settings
            )
    return (
        f"The {name} was run {how}{clinical}. Those chosen in {found['cutoff']:.0%} of the fits were refitted by "
        "regression"
    )


def _score_text(model: str, settings: dict[str, Any], found: dict[str, Any]) -> str:
    scaled, adjusted = "unscaled" if settings.get("scale") == "none" else "standardised", bool(settings["covariates"])
    forced = [name for name in settings["covariates"] if name not in settings["candidates"]]
    clinical = f", with {', '.join(forced)} forced in" * bool(forced)
    clinical += f", with {', '.join(settings['candidates'])} among the candidates" * bool(settings["candidates"])
    if "selector" in settings:
        return _stability_text(settings, found, clinical)
    if model == "cox":
        wald = "z" if settings["wald"] == "z" else "chi-square"
        return f"The score is the sum of the {scaled} features, each weighted by its signed Wald {wald}"
    if model == "wfccm":
        return (
            f"The score is the mean of the {scaled} features, each weighted by the sum of its t, SAM, WGA and Wilcoxon "
            f"statistics (WFCCM){', computed on what the covariates leave unexplained' * adjusted}"
        )
    if model == "logistic":
        return (
            f"The score is the linear predictor of a logistic regression on them{' and the covariates' * adjusted}"
            + ", under a weak normal prior" * settings["penalised"]
        )
    if model == "sum":
        signs = "with the sign of its training difference" if settings["signs"] == "learned" else "with a plus sign"
        searched = f", over the sub-panel of at most {settings['search']} with the best training AUC"
        return f"The score is the sum of the {scaled} features, each {signs}{searched * bool(settings['search'])}"
    if "boost" in model:
        tuned = "" if settings["steps"] else ", a number chosen on 25 bootstrap samples"
        learners = "centred linear and P-spline" if model == "gamboost" else "centred linear"
        return (
            f"The score is the log odds after {found.get('steps', 0)} boosting steps of 0.1{tuned}, on {learners} "
            f"learners{clinical}"
        )
    return (
        f"The score is the linear predictor of {model.replace('-', ' ')} regression{clinical}, at the lambda of "
        f"{_RULES[settings['rule']]} in 10-fold cross-validation ({found.get('lambda', 0):.3g})"
    )


def training_text(summary: dict[str, Any]) -> str:
    settings, model = summary["settings"], summary["model"]
    is_label = "cases" in summary
    cutoff = "the training maximum of sensitivity plus specificity" if is_label else "the training median"
    if settings["costs"]:
        cutoff = "the least costly in training, at {:g} a false positive and {:g} a false negative".format(
            *settings["costs"]
        )
    filling = "were filled in by missForest in training, and elsewhere " * (settings["impute"] == "missforest")
    text = (
        f"In {summary['samples']} samples of {summary['patients']} patients, the "
        f"{'named ' * settings['named']}features "
        f"with at most 20% missing{_screen_text(model, settings, is_label)}. "
        f"{_score_text(model, settings, summary['tuning'])}. "
        f"Missing values {filling}take the training median. The cut-off is {cutoff}, and risks are shrunk by the "
        f"out-of-fold calibration slope. Accuracy was estimated by "
        f"{resampling_text(summary['cross_validated'], settings['batch'])}, with every step redone in each fold"
    )
    if settings.get("draws_in_folds", 0) < settings.get("draws", 0):
        text += f" (on {settings['draws_in_folds']} draws)"
    text += " and each patient kept on one side. "
    if null := summary["shuffled"]:
        within = " together with the covariates" * bool(settings["covariates"]) + " within batches" * bool(
            settings["batch"]
        )
        rounds = "once" if settings["shuffled_repeats"] == 1 else "twice"
        text += (
            f"The permutation p-value runs that {rounds} on each of {null['shuffles']} shuffles of the "
            f"outcomes{within}. "
        )
    return text
