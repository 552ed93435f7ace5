"""The numbers that were tuned on validation rows, in one record. docs/methods.md says what each part does.

Work is counted in steps and rounds, never in seconds, so that a seed repeats.
"""

from dataclasses import dataclass
from typing import NamedTuple


class Capacity(NamedTuple):
    """The size of a network."""

    hidden: tuple[int, ...]
    ramps: int = 12  # In each warp.
    channels: int = 1  # The warps of each numeric input.


class Effort(NamedTuple):
    """The work that one level of `effort` allows. A dictionary's values hold from so many rows on."""

    capacities: dict[int, Capacity]  # Of the network that NUTS samples.
    explorers: int
    steps: int  # Of each explorer in the first round, on a table of the usual size.
    chains: int  # From each explorer.
    most_rounds: dict[int, int]
    held_out: int  # Folds are refitted until so many rows have been held out.
    long_chains: dict[int, tuple[int, int, int, float]]  # Tuning steps, draws, tree depth and acceptance.
    laplace_hidden: dict[int, tuple[int, ...]]
    members: int  # With method="laplace".
    checking_members: dict[int, int]  # Beside NUTS.
    member_rounds: int


# A fourth layer, softplus units, direct connections and sparser priors gain nothing on validation rows.
_SMALL, _MIDDLING, _LARGE = Capacity((16, 16)), Capacity((32, 32), 32, 2), Capacity((48, 48, 48), 48, 3)


@dataclass(frozen=True)
class Tuning:
    """Every tuned number."""

    quick: Effort = Effort(
        capacities={0: _SMALL, 400: Capacity((16, 16), 24, 2), 4000: _MIDDLING},
        explorers=4,
        steps=1300,
        chains=8,
        most_rounds={0: 1},
        held_out=60,
        long_chains={0: (120, 120, 7, 0.9)},
        laplace_hidden={0: (16, 16)},
        members=2,
        checking_members={0: 1},
        member_rounds=5,
    )
    standard: Effort = Effort(
        capacities={0: _SMALL, 400: _MIDDLING, 8000: _LARGE},
        explorers=4,
        steps=3400,
        chains=16,
        most_rounds={0: 4, 1200: 3, 20_000: 2},
        held_out=360,
        long_chains={0: (250, 400, 10, 0.95), 400: (120, 140, 9, 0.9)},
        laplace_hidden={0: (16, 16), 4000: (24, 24)},
        members=4,
        checking_members={0: 2, 400: 1},
        member_rounds=7,
    )
    thorough: Effort = Effort(
        capacities={0: _MIDDLING, 4000: _LARGE},
        explorers=8,
        steps=6000,
        chains=32,
        most_rounds={0: 3, 1200: 2},
        held_out=1000,
        long_chains={0: (500, 1200, 10, 0.95), 400: (240, 420, 10, 0.95)},
        laplace_hidden={0: (32, 32)},
        members=12,
        checking_members={0: 4, 4000: 2},
        member_rounds=24,
    )

    # The network.
    reach: float = 3.0  # Sds beyond which a long-tailed input levels off, so that far rows do no harm.
    most_warps: int = 64  # Beyond these, inputs get no further channels.
    checking_hidden: tuple[int, ...] = (16,)  # Of the Laplace committee beside NUTS.

    # The schedule. Steps grow with these powers of the rows and the columns beyond the usual.
    usual_rows: int = 1000
    usual_columns: int = 8
    rows_power: float = 0.15
    columns_power: float = 0.3
    warm_up_share: float = 0.4  # Of each round's steps.
    fold_share: float = 0.45  # A fold's explorer takes this share of the steps.
    fold_explorers: int = 2
    fold_chains: int = 12  # From each.
    # A multiple that is held out where rows in groups or in time say less, or where folds choose the model.
    further_held_out: int = 3
    chains_share: float = 0.15  # Short chains may cost this share of their explorer's work.
    short_chains: tuple[tuple[int, int, int], ...] = ((2, 2, 3), (2, 2, 2), (0, 2, 2), (0, 2, 1))
    long_fold_chain: tuple[int, int, int] = (80, 25, 7)  # Beside long chains.
    update_share: float = 0.4
    still_falling: float = 0.1  # The training error's fall between a round's halves that calls for another.
    still_hot: float = 1.25  # So does an explorer's temperature over this, which a descent gives.
    nearly_exact: float = 0.06  # And an error under this share of a plain guess's.

    # An explorer's start.
    first_raw_sd: float = 0.5
    first_noise_variation: float = 0.03
    first_dispersion: float = 0.3  # Of counts. From far below, the network would fit their noise first.
    wild_target: float = 8.0  # Sds of the usual targets, past which Student's t starts with this tail:
    first_wild_tail: float = 2.0
    first_trend: float = 0.02
    first_kick: float = 0.045  # The step times the root mean square of the force.
    first_blur: float = 0.25  # In sds of the target.
    first_rows: int = 2000  # The likelihood first counts as much as so many rows would.
    eased_share: float = 0.6  # Of warm-up.
    first_mean_square: float = 0.06  # Of a gradient, for each row.

    # Its dynamics.
    most_unbatched: int = 1536  # Rows.
    batch: int = 1024  # Rows, unless that would make over `most_batches`.
    most_batches: int = 400
    memory: float = 200  # Steps over which the velocity is forgotten.
    first_memory: float = 10
    memory_growth: float = 0.2  # In each step.
    own_friction: float = 0.5  # Of a coordinate's squared kick.
    clip: float = 6.0  # Root mean squares of a gradient.
    longest_step: float = 0.4
    settling_steps: int = 40  # On batches, before each chain ...
    settling_step: float = 0.5  # ... at this share of the step.
    settling_friction: float = 0.1

    # Its control. A pair is for warm-up, and for afterwards.
    energy_variance: float = 2e-3  # On all rows: of a step's error, for each coordinate.
    heat_per_row: float = 1e-4  # On batches: the energy that a step may gain, for each row ...
    heat_per_coordinate: float = 5e-4  # ... and for each coordinate.
    first_heat: float = 10  # A multiple of those, which falls to one during warm-up.
    step_gain: tuple[float, float] = (0.01, 0.0025)
    batch_step_gain: tuple[float, float] = (0.003, 0.0012)

    # Its metric.
    matrix_power: float = 0.33  # A coordinate's scale is its mean squared gradient to minus this power.
    other_power: float = 0.25
    stiff: float = 1e3  # From a Laplace mode, both powers rise to a half past this mean square.
    most_rotated: int = 96  # Rows or columns of a matrix.
    square_rate: tuple[float, float] = (0.02, 0.0005)  # At which mean squares are forgotten, each step.
    factor_rate: tuple[float, float] = (0.5, 0.05)  # The same for the Kronecker factors, each renewal.

    # Series. The parameters of their dynamics are in the order that `series.dynamics.Prior` gives.
    dynamics_centres: tuple[float, ...] = (0, -0.5, -2, -2, -1, -2, 0, -3, 1.5, 0.5, 1.5)
    dynamics_powers: tuple[float, ...] = (0, -0.25, -0.5, -0.5, 0, -0.15, 0, -0.15, 0.5, 0, 0.5)
    dynamics_sds: tuple[float, ...] = (1.2, 1.2, 1.2, 1.2, 1.2, 1.2, 1.5, 1.2, 1, 0.7, 0.7)
    dynamics_spread: float = 0.6  # Between series.
    dynamics_work: float = 1e9  # Multiplications.
    dynamics_draws: int = 16
    longest_swing: float = 0.05  # Of the span.
    filtered_steps: tuple[int, int] = (2500, 400)  # The last so many of one series, and of each of many.
    least_scale_memory: float = 50.0  # Steps.
    wild_surprise: float = 4.0  # Sds.
    most_moved: float = 0.25  # Of the span, by which updates may move forecasts on before they refit.

    # The small Laplace fits that choose a model.
    probed_folds: int = 2
    probed_rows: int = 200
    most_trained_in_probe: int = 3000
    probe_units: int = 8
    probe_weights: int = 320
    few_counts: int = 20  # A median under which counts win a tie.
    unbiased: float = 2.0  # Standard errors of the mean residual.
    surely_biased: float = 4.5

    # Tight Laplace members.
    most_tight_weights: int = 1200
    most_tight_rows: int = 20_000  # For explorers to start at their modes.
    cheap_work: float = 3e7  # Multiplications in a round, under which they are always tried.
    precise: float = 0.36  # A probe's residuals, in sds of the target, under which they are tried ...
    precise_rows: int = 1200
    very_precise: float = 0.15  # ... and the same beyond so many rows.
    binding_floor: float = 0.15  # Of the probe's residuals. NUTS could then be held back by the noise floor.
    sharper: float = 0.05  # Nats a row.
    near_enough: float = 1.1  # Their errors, over a loose member's.
    least_noise: float = 0.55  # Their noise, over their errors.
    far_behind: float = 0.3  # Nats a row behind a line, at which a member starts no chain.


TUNING = Tuning()


def at_size[T](by_rows: dict[int, T], rows: int) -> T:
    """Return the value that holds for a table of so many rows."""
    return by_rows[max(least for least in by_rows if least <= rows)]
