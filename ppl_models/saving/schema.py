"""Every field of a saved model, by name and type. docs/format.md says what they mean.

These names are the format. When an attribute is renamed, keep the stored name and give (attribute, codec).
When a field is added, dropped or changes its meaning after a release, add a version and a migration.
"""

from ppl_models.answers.correction import LINKS, Correction, InputEffect
from ppl_models.answers.training_table import TrainingTable
from ppl_models.checks.baselines import Baseline
from ppl_models.checks.convergence import Convergence
from ppl_models.checks.criticism import Replication
from ppl_models.checks.cross_check import CrossCheck
from ppl_models.checks.held_out import HeldOut
from ppl_models.checks.running import Checks
from ppl_models.checks.totals import Total
from ppl_models.findings.finding import LEVELS, USES, Finding, Remedy
from ppl_models.findings.sentences import REASONS, REMEDIES
from ppl_models.laplace.committee import Committee
from ppl_models.laplace.evidence import Evidence, Hyperparameter
from ppl_models.model.covariance import BlockCovariance, LowRankCovariance
from ppl_models.model.description import Description
from ppl_models.model.hyperpriors import Fixed, GammaPrecision, HalfStudentT, LogNormal
from ppl_models.model.network import Network
from ppl_models.model.terms import (
    Basis,
    Direct,
    GroupEffect,
    GroupShift,
    Holidays,
    InputWarp,
    KnownLevels,
    Layers,
    Outlook,
    Paths,
    Trend,
)
from ppl_models.outcomes import (
    Beta,
    BetaBinomial,
    Binomial,
    Classes,
    Continuous,
    Counts,
    Gamma,
    Hurdle,
    Ordinal,
    Skewed,
)
from ppl_models.outcomes.calibration import Calibration, Coverage
from ppl_models.outcomes.forecast import ClassForecast, NumberForecast
from ppl_models.outcomes.warp import Warp
from ppl_models.posterior.ensemble import Ensemble
from ppl_models.posterior.posterior import Posterior
from ppl_models.rows import Rows
from ppl_models.sampling.draws import Draws
from ppl_models.sampling.nuts import Nuts
from ppl_models.saving.codecs import (
    ANYTHING,
    ARRAY,
    COUNT,
    COUNTS,
    FLAG,
    NUMBER,
    NUMBERS,
    TEXT,
    TEXTS,
    ByName,
    Keyword,
    Many,
    Maybe,
    OneOf,
    Plain,
    Record,
)
from ppl_models.saving.record import AverageRecord, FitRecord
from ppl_models.saving.tables import StoredTable
from ppl_models.saving.withholding import Withheld
from ppl_models.selection.choice import Candidate
from ppl_models.tables.calendar import CYCLES
from ppl_models.tables.columns import Category, Date, Group, Number
from ppl_models.tables.encoder import Encoder
from ppl_models.tables.free_text import Text
from ppl_models.tables.inspection import ColumnNote, Inspection
from ppl_models.tables.observing import Observing
from ppl_models.tables.periods import DAYS, Period
from ppl_models.tables.profiles import Profile
from ppl_models.tables.targets import Labels, Targets
from ppl_models.timeline import Timeline

FORMAT_VERSION = 3

_FINDING = Record(
    Finding,
    code=Keyword(*REASONS),
    level=Keyword(*LEVELS),
    uses=Many(Keyword(*USES)),
    figures=ByName(ANYTHING),
    remedy=Maybe(Record(Remedy, code=Keyword(*REMEDIES), figures=ByName(ANYTHING))),
)

# The table.
_NUMBER_COLUMN = Record(
    Number,
    name=TEXT,
    low=NUMBER,
    high=NUMBER,
    centre=NUMBER,
    scale=NUMBER,
    blanks=COUNT,
    knee=Maybe(NUMBER),
    gaps=Many(NUMBERS),
    unit=TEXT,
    mark=Keyword(".", ",", ""),
    steps=NUMBERS,
    whole=FLAG,
    missing=NUMBERS,
)
_COLUMN = OneOf(
    {
        "number": _NUMBER_COLUMN,
        "date": Record(
            Date,
            name=TEXT,
            trend=_NUMBER_COLUMN,
            cycles=Many(Keyword(*CYCLES)),
            order=Maybe(Keyword("day-first", "month-first", "clock")),
            century=COUNT,
            holidays=Many(COUNTS),
            zone=Maybe(TEXT),
            period=Maybe(Record(Period, name=Keyword(*DAYS), month=COUNT, day=COUNT)),
        ),
        "text": Record(Text, name=TEXT, words=TEXTS, rarity=ARRAY, topics=ARRAY, centres=ARRAY, blanks=COUNT),
        "group": Record(
            Group,
            name=TEXT,
            levels=TEXTS,
            pooled=TEXTS,
            counts=COUNTS,
            role=Keyword("category"),
            is_input=FLAG,
            salt=TEXT,
            hashes=TEXTS,
        ),
        "category": Record(
            Category,
            name=TEXT,
            levels=TEXTS,
            pooled=TEXTS,
            counts=COUNTS,
            role=Keyword("category", "boolean", "ordered"),
            salt=TEXT,
            hashes=TEXTS,
        ),
    }
)
_TARGETS = OneOf(
    {
        "numbers": Record(Targets, names=TEXTS, units=TEXTS, missing=Many(NUMBERS), marks=TEXTS),
        "classes": Record(
            Labels,
            names=TEXTS,
            units=TEXTS,
            missing=Many(NUMBERS),
            marks=TEXTS,
            labels=TEXTS,
            label_type=Keyword("text", "number", "boolean"),
            ordered=FLAG,
            positive=COUNT,
        ),
    }
)
_OBSERVING = Record(
    Observing,
    trials=Maybe(TEXT),
    exposure=Maybe(TEXT),
    row_weights=Maybe(TEXT),
    event=Maybe(TEXT),
    censored=Maybe(TEXT),
    seen=Maybe(TEXT),
)
_TIMELINE = Record(
    Timeline, feature=COUNT, first=NUMBER, step=NUMBER, cycle=NUMBER, year=NUMBER, series=COUNTS
)
_ENCODER = Record(
    Encoder,
    columns=Many(_COLUMN),
    targets=_TARGETS,
    source_columns=TEXTS,
    whitener=ARRAY,
    reach=NUMBER,
    observing=_OBSERVING,
    time=Maybe(TEXT),
    relatives=ByName(TEXT),
    weight_unit=NUMBER,
    shortest_time=Maybe(NUMBER),
    timeline=Maybe(_TIMELINE),
    monotone=ByName(COUNT),
)
_TRAINING = Record(
    TrainingTable,
    encoder=_ENCODER,
    reference=ARRAY,
    sd=ARRAY,
    fingerprint=TEXT,
    synthetic=FLAG,
    profiles=ByName(Record(Profile, rows=COUNT, edges=ARRAY, shares=ARRAY)),
)
_ROWS = Record(
    Rows,
    x=ARRAY,
    y=ARRAY,
    numbers=ARRAY,
    groups=Maybe(ARRAY),
    times=Maybe(ARRAY),
    copies=Maybe(ARRAY),
    blocks=Maybe(ARRAY),
    weights=Maybe(ARRAY),
    sizes=Maybe(ARRAY),
    censoring=Maybe(ARRAY),
)
_INSPECTION = Record(
    Inspection,
    rows=COUNT,
    task=TEXT,
    columns=Many(Record(ColumnNote, column=TEXT, role=TEXT, blanks=COUNT, summary=TEXT)),
    notes=TEXTS,
    warnings=TEXTS,
    dialect=TEXT,
    hints=TEXTS,
    doubts=Many(_FINDING),
)

# The model.
_WARP = Record(Warp, centre=NUMBER, scale=NUMBER, knee=Maybe(NUMBER))
_CONTINUOUS = Record(
    Continuous,
    family=Keyword("normal", "student", "laplace", "power"),
    warps=Many(_WARP),
    floor=NUMBERS,
    varying=FLAG,
    bounds=NUMBERS,
    heaps=NUMBERS,
)
_OUTCOMES = {
    "continuous": _CONTINUOUS,
    "skewed": Record(Skewed, core=_CONTINUOUS, spikes=Many(NUMBERS), reach_limit=NUMBER),
    "counts": Record(
        Counts, family=Keyword("poisson", "negative-binomial"), typical=NUMBERS, size=NUMBER, truncated=FLAG
    ),
    "gamma": Record(Gamma, typical=NUMBERS, size=NUMBER),
    "beta": Record(Beta, offsets=NUMBERS, low=NUMBER, high=NUMBER),
    "binomial": Record(Binomial, offsets=NUMBERS, size=NUMBER),
    "beta_binomial": Record(BetaBinomial, offsets=NUMBERS, size=NUMBER),
    "classes": Record(Classes, family=Keyword("bernoulli", "categorical"), frequencies=NUMBERS),
    "ordinal": Record(Ordinal, family=Keyword("ordinal"), frequencies=NUMBERS),
}
_OUTCOME = OneOf(_OUTCOMES)
_OUTCOMES["hurdle"] = Record(
    Hurdle, inner=_OUTCOME, value=NUMBER, mark=NUMBER, offsets=NUMBERS, usual_size=NUMBER, size=NUMBER
)
_LAYERS = Record(
    Layers,
    columns=TEXTS,
    column_of_feature=COUNTS,
    hidden=COUNTS,
    outputs=COUNT,
    noise_outputs=COUNT,
    regularisation=Keyword("ard", "layer", "shared"),
    flexible=FLAG,
    shared_scales=FLAG,
)
_LOOKUP = {"column": TEXT, "feature": COUNT, "width": COUNT}
_TERM = OneOf(
    {
        "basis": Record(
            Basis,
            family=Keyword("polynomial", "radial", "spline"),
            count=COUNT,
            low=NUMBERS,
            high=NUMBERS,
            radius=NUMBER,
            centres=Many(NUMBERS),
            segments=COUNT,
        ),
        "input_warp": Record(
            InputWarp,
            features=COUNTS,
            names=TEXTS,
            knots=ARRAY,
            means=ARRAY,
            gains=ARRAY,
            shared_scale=FLAG,
            reach=NUMBER,
        ),
        "layers": _LAYERS,
        "direct": Record(Direct, line=_LAYERS, coupled=FLAG),
        "group_effect": Record(GroupEffect, **_LOOKUP, seen=ARRAY, in_blocks=FLAG),
        "group_shift": Record(GroupShift, **_LOOKUP, seen=ARRAY, in_blocks=FLAG),
        "holidays": Record(Holidays, **_LOOKUP, features=COUNTS),
        "trend": Record(Trend, **_LOOKUP, start=NUMBER, span=NUMBER, waves=COUNT),
        "paths": Record(
            Paths,
            timeline=_TIMELINE,
            keys=ARRAY,
            knots=ARRAY,
            paths=ARRAY,
            slopes=ARRAY,
            gains=ARRAY,
            log_noises=ARRAY,
            spreads=ARRAY,
            outputs=COUNT,
        ),
        "outlook": Record(
            Outlook,
            timeline=_TIMELINE,
            keys=ARRAY,
            ends=ARRAY,
            origins=ARRAY,
            horizons=ARRAY,
            means=ARRAY,
            variances=ARRAY,
            seasons=ARRAY,
            log_noises=ARRAY,
            together=NUMBER,
            dynamics=ARRAY,
            outputs=COUNT,
        ),
        "known_levels": Record(KnownLevels, feature=COUNT, codes=ARRAY),
    }
)
_HYPERPRIOR = OneOf(
    {
        "half_student_t": Record(HalfStudentT, nu=NUMBER, scale=NUMBER),
        "log_normal": Record(LogNormal, median=NUMBER, spread=NUMBER),
        "gamma_precision": Record(GammaPrecision, shape=NUMBER, rate=NUMBER),
        "fixed": Record(Fixed, value=NUMBER),
    }
)
_DESCRIPTION = Record(
    Description,
    network=Record(Network, terms=Many(_TERM)),
    outcome=_OUTCOME,
    targets=TEXTS,
    priors=Many(_HYPERPRIOR),
    weight_power=NUMBER,
    target_weights=NUMBERS,
    monotone=Many(COUNTS),
)

# The posteriors.
_LOW_RANK = Record(LowRankCovariance, prior_sd=ARRAY, directions=ARRAY, strength=ARRAY)
COVARIANCE = OneOf(
    {
        "dense": _LOW_RANK,
        "blocks": Record(
            BlockCovariance, dense=_LOW_RANK, positions=ARRAY, own_sd=ARRAY, loadings=ARRAY, factors=ARRAY
        ),
    }
)
_ENSEMBLE = Record(
    Ensemble,
    description=_DESCRIPTION,
    share=ARRAY,
    weights=ARRAY,
    hyper=ARRAY,
    spreads=("covariances", Many(COVARIANCE)),
    features=COUNTS,
    widening=NUMBERS,
)
EVIDENCE = Record(
    Evidence,
    log_likelihood=NUMBER,
    log_occam_factor=NUMBER,
    log_hyperparameter_factor=NUMBER,
    log_symmetry=NUMBER,
    entropy=NUMBER,
    gamma=NUMBER,
    live_units=COUNTS,
    hyperparameters=Many(
        Record(Hyperparameter, name=TEXT, value=NUMBER, log_sd=NUMBER, gamma=NUMBER, gradient=NUMBER)
    ),
    start=TEXT,
    rounds=COUNT,
    converged=FLAG,
    gradient_norm=NUMBER,
    clipped_eigenvalues=COUNT,
)
_SAMPLER = Record(
    Nuts, tune=COUNT, draws=COUNT, max_depth=COUNT, target_accept=NUMBER, backend=TEXT, adapts=FLAG
)
_DRAWS = Record(
    Draws,
    description=_DESCRIPTION,
    sampler=_SAMPLER,
    weights=ARRAY,
    hyper=ARRAY,
    statistics=ByName(ARRAY),
    start_weights=ARRAY,
    start_hyper=ARRAY,
    gradients=Maybe(COUNT),
)

# The checks.
_CONVERGENCE = Record(
    Convergence,
    state=TEXT,
    rerun_error=NUMBER,
    failures=TEXTS,
    rhat=ByName(NUMBER),
    ess=ByName(NUMBER),
    divergent_share=NUMBER,
    deepest_share=NUMBER,
    bfmi=NUMBER,
    drift=NUMBER,
    starts=COUNT,
    explorers=ByName(NUMBER),
)
_BASELINE = Record(
    Baseline,
    name=TEXT,
    log_density=NUMBER,
    gain=NUMBER,
    error=NUMBER,
    rmse=NUMBERS,
    accuracy=Maybe(NUMBER),
    loss_ratio=Maybe(NUMBER),
    loss_error=Maybe(NUMBER),
    concordance=NUMBERS,
)
_FORECAST = OneOf(
    {
        "numbers": Record(
            NumberForecast,
            y=ARRAY,
            log_density=ARRAY,
            mean=ARRAY,
            sd=ARRAY,
            lower=ARRAY,
            upper=ARRAY,
            pit=ARRAY,
            weights=Maybe(ARRAY),
            censoring=Maybe(ARRAY),
        ),
        "classes": Record(ClassForecast, y=ARRAY, log_density=ARRAY, mean=ARRAY, weights=Maybe(ARRAY)),
    }
)
_HELD_OUT = Record(
    HeldOut,
    method=TEXT,
    scores=ByName(Plain(int | float)),
    error=NUMBER,
    baselines=Many(_BASELINE),
    independent=FLAG,
    rows=Maybe(ARRAY),
    forecast=Maybe(_FORECAST),
    known_rows=Maybe(ARRAY),
    known=Maybe(_FORECAST),
    ahead=Maybe(ARRAY),
    scales=Maybe(ARRAY),
    of_series=FLAG,
    parts=ByName(ByName(Plain(int | float))),
)
_COVERAGE = Record(
    Coverage, target=TEXT, region=TEXT, rows=COUNT, coverage=NUMBER, spread=NUMBER, chance=NUMBER
)
_CALIBRATION = Record(
    Calibration,
    overall=Many(_COVERAGE),
    worst_region=Maybe(_COVERAGE),
    central=NUMBERS,
    chi_squared=NUMBERS,
    neighbour_correlation=NUMBER,
    overconfidence=NUMBER,
    overconfidence_error=NUMBER,
)
_CROSS_CHECK = Record(
    CrossCheck,
    mean_gap=NUMBER,
    error_bar_ratio=Maybe(NUMBER),
    function_ratio=Maybe(NUMBER),
    noise_ratio=Maybe(NUMBER),
    relevance_gap=NUMBER,
    travel=NUMBER,
    explanations=TEXTS,
    sd_gap=Maybe(NUMBER),
    lead=Maybe(NUMBER),
    lead_error=Maybe(NUMBER),
)
_CORRECTION = Record(
    Correction,
    links=Many(Keyword(*LINKS)),
    draws=COUNT,
    slopes=ARRAY,
    centre=ARRAY,
    sizes=Maybe(ARRAY),
    inputs=Many(
        Record(InputEffect, name=TEXT, effect=NUMBER, move=NUMBER, error=NUMBER, chance=NUMBER, apart=NUMBER)
    ),
)
_CHECKS = Record(
    Checks,
    convergence=_CONVERGENCE,
    held_out=_HELD_OUT,
    calibration=_CALIBRATION,
    error_over_claim=NUMBER,
    replications=Many(Record(Replication, statistic=TEXT, observed=NUMBER, lower=NUMBER, upper=NUMBER)),
    cross_check=Maybe(_CROSS_CHECK),
    prior_sensitivity=Maybe(NUMBER),
    training_totals=Many(Record(Total, bias=NUMBER, error=NUMBER, claimed_error=NUMBER)),
    correction=Maybe(_CORRECTION),
    contradicted=TEXTS,
)
_CANDIDATE = Record(
    Candidate, title=TEXT, log_density=NUMBER, error=NUMBER, evidence_per_row=NUMBER, chosen=FLAG
)

KINDS = {
    "fit": Record(
        FitRecord,
        setting=("training", _TRAINING),
        rows=Maybe(_ROWS),
        inspection=_INSPECTION,
        candidates=Many(_CANDIDATE),
        committee=Record(Committee, ensemble=_ENSEMBLE, evidences=Many(EVIDENCE)),
        draws=Maybe(_DRAWS),
        checks=Maybe(_CHECKS),
        findings=Many(_FINDING),
        options=ByName(ANYTHING),
        versions=ByName(TEXT),
        seconds=ByName(NUMBER),
        widening=NUMBERS,
    ),
    "average": Record(
        AverageRecord,
        setting=("training", _TRAINING),
        posterior=Record(Posterior, ensembles=Many(_ENSEMBLE)),
        weights=ByName(NUMBER),
        findings=Many(_FINDING),
        correction=Maybe(_CORRECTION),
    ),
    "rows": Record(
        Withheld,
        encoder=_ENCODER,
        findings=Many(_FINDING),
        table=Maybe(StoredTable()),
        rows=Maybe(_ROWS),
        inspection=Maybe(_INSPECTION),
        held_out=Maybe(_HELD_OUT),
        calibration=Maybe(_CALIBRATION),
    ),
}
