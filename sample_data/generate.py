"""Writes the simulated tables: `python sample_data/generate.py [FOLDER]`.

Every parameter is an invented round number. Nothing is resampled from, or fitted to, real rows.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

# Unlike Generator's, the stream of RandomState is frozen across NumPy versions.
from numpy.random import RandomState

# factor -> level -> (share of rows, effect on health)
FACTORS = {
    "region": {
        "Midwest": (0.2, 0.0),
        "Northeast": (0.2, 0.05),
        "South": (0.35, 0.0),
        "West": (0.25, 0.05),
    },
    "sex": {"Female": (0.55, 0.0), "Male": (0.45, 0.05)},
    "marital_status": {
        "Divorced": (0.15, -0.1),
        "Married": (0.5, 0.0),
        "Never married or separated": (0.3, -0.05),
        "Widowed": (0.05, -0.05),
    },
    "race": {
        "Asian": (0.07, -0.1),
        "Black": (0.2, -0.05),
        "Indig": (0.01, -0.1),
        "Multi": (0.01, -0.1),
        "PacificIslander": (0.01, 0.0),
        "White": (0.7, 0.0),
    },
    "seatbelt": {
        "Almost Always": (0.06, -0.05),
        "Always": (0.85, 0.0),
        "Never": (0.02, -0.1),
        "NoCar": (0.02, -0.2),
        "Seldom": (0.02, -0.1),
        "Sometimes": (0.03, -0.1),
    },
    "smoker": {"No": (0.8, 0.0), "Yes": (0.2, -0.3)},
}


def planted_subgroup(table: pd.DataFrame) -> pd.Series:
    return (table["region"] == "South") & (table["education_years"] <= 11)


def latent_health(table: pd.DataFrame) -> pd.Series:
    """Mean health before noise, and before rounding to the scale of 1 to 5."""
    return (
        3.0
        + 0.9 * np.exp(-(table["age"] - 18) / 20)
        - 0.05 * np.maximum(table["bmi"] - 24, 0)
        - 0.08 * np.maximum(21 - table["bmi"], 0)
        + 0.9 * (1 - np.exp(-table["income_pct_poverty"] / 250))
        + 0.04 * (table["education_years"] - 12)
        + sum(
            table[factor].map({level: effect for level, (_, effect) in levels.items()})
            for factor, levels in FACTORS.items()
        )
        - 0.45 * planted_subgroup(table)
    )


def simulated_meps(rows: int = 16_113) -> pd.DataFrame:
    random = RandomState(1)
    education = np.clip(np.rint(random.normal(12.5, 3, rows)), 1, 17).astype(int)
    table = pd.DataFrame(
        {
            "age": np.rint(18 + 67 * random.beta(1.25, 1.5, rows)).astype(int),
            "bmi": np.round(12 + random.lognormal(np.log(15), 0.35, rows), 1),
            "education_years": education,
            "income_pct_poverty": np.round(
                random.gamma(1.5, 220, rows) * np.exp(0.1 * (education - 12)), 1
            ),
        }
    )
    for factor, levels in FACTORS.items():
        table[factor] = random.choice(list(levels), rows, p=[share for share, _ in levels.values()])
    health = np.rint(latent_health(table) + random.normal(0, 0.9, rows))
    table.insert(0, "health", health.clip(1, 5).astype(int))
    return table


def simulated_linear(rows: int = 2_000) -> pd.DataFrame:
    random = RandomState(2)
    x1, x2, x3, x4 = np.round(random.normal(size=(4, rows)), 3)
    group = random.choice(["a", "b", "c"], rows)
    mean = 1 + 2 * x1 - x2 + 0.5 * x3 + 0.5 * (group == "b") - 0.5 * (group == "c")
    y = np.round(mean + random.normal(size=rows), 3)
    return pd.DataFrame({"y": y, "x1": x1, "x2": x2, "x3": x3, "x4": x4, "group": group})


def simulated_outliers(rows: int = 80, flooded: int = 5) -> pd.DataFrame:
    random = RandomState(3)
    fertiliser = 10 * random.randint(0, 21, rows)
    rain = np.rint(random.normal(600, 80, rows)).astype(int)
    harvest = 3 + 0.008 * fertiliser + 0.004 * rain + random.normal(0, 0.4, rows)
    harvest[random.choice(np.flatnonzero(fertiliser >= 150), flooded, replace=False)] *= 0.2
    return pd.DataFrame(
        {"harvest_tonnes": np.round(harvest, 2), "fertiliser_kg": fertiliser, "rain_mm": rain}
    )


def simulated_prevalence(regions: int = 14) -> pd.DataFrame:
    random = RandomState(4)
    prevalence = np.linspace(0.03, 0.2, regions)
    tested = 10 * random.randint(15, 61, regions)
    exposure = 10 * random.randint(20, 91, regions)
    unexplained = random.normal(0, 0.4, regions)  # which a Poisson model has no room for
    return pd.DataFrame(
        {
            "region": [f"R{number + 1:02}" for number in range(regions)],
            "positives": random.binomial(tested, prevalence),
            "tested": tested,
            "cases": random.poisson(exposure * np.exp(-2 + 10 * prevalence + unexplained)),
            "thousand_person_years": exposure,
        }
    )


def simulated_training(rows: int = 1_500) -> pd.DataFrame:
    random = RandomState(7)
    age, school = random.randint(20, 61, rows), random.randint(8, 19, rows)
    city = random.binomial(1, 0.5, rows)
    older, schooled = (age - 40) / 10, (school - 13) / 3
    log_odds = -0.4 - 0.6 * older + 0.5 * schooled + 0.4 * (city - 0.5)
    trained = random.binomial(1, 1 / (1 + np.exp(-log_odds)))
    untrained = 35 + 4 * older - 2 * older**2 + 2 * schooled + 2 * city
    earnings = untrained + trained * (3 + 2 * older) + random.normal(0, 3 + trained)
    return pd.DataFrame(
        {
            "earnings_thousands": np.round(earnings, 1),
            "trained": np.where(trained, "Yes", "No"),
            "age": age,
            "school_years": school,
            "home": np.where(city, "City", "Country"),
        }
    )


def simulated_heights(measured: int = 40, reported: int = 600) -> pd.DataFrame:
    random = RandomState(6)
    source = np.repeat(["Measured", "Self-reported"], [measured, reported])
    height = random.normal(170, 7, len(source)) + 6 * (source == "Self-reported")
    return pd.DataFrame({"height_cm": np.round(height, 1), "source": source})


def write(folder: Path) -> None:
    regressions = (simulated_meps, simulated_linear, simulated_outliers)
    for make in (*regressions, simulated_prevalence, simulated_training, simulated_heights):
        make().to_csv(folder / f"{make.__name__}.csv", index=False, lineterminator="\n")


if __name__ == "__main__":
    write(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
