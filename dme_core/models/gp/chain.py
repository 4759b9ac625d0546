"""The sampler of a Gaussian-process expansion."""

from functools import partial

import numpy as np

from dme_core.arrays import Array, Floats
from dme_core.models.anchor import WorkingRegression
from dme_core.models.gp.binary import Corrector
from dme_core.models.gp.draws import GpDraws, draw_waves
from dme_core.models.gp.kernels import Metric
from dme_core.models.gp.model import GpModel
from dme_core.models.gp.spectrum import anchor_scores
from dme_core.models.pooling import Pooled
from dme_core.models.runner import Draws
from dme_core.models.sampler import Sampler
from dme_core.models.settings import Settings
from dme_core.terms import ModelData


def gp_sampler(
    data: ModelData, pooled: Pooled, regression: WorkingRegression, settings: Settings
) -> Sampler:
    model = GpModel.of(data, pooled, regression, settings)
    freeze = partial(_freeze, settings.kernel, model.metric, model.landmarks, model.is_exact)
    return Sampler(partial(GpChain, model), freeze, model.sweep_cost, model.notes)


class GpChain:
    """A Gaussian outcome's draws are independent; a binary one's come from a `Corrector`."""

    def __init__(self, model: GpModel, rng: np.random.Generator) -> None:
        self._model, self._rng = model, rng
        is_binary = not model.grid.regression.noise.scale
        self._corrector = Corrector(model.grid, rng) if is_binary else None

    def advance(self, draws: int, thin: int) -> Draws:
        grid, rng = self._model.grid, self._rng
        if self._corrector is None:
            cells, probability = grid.draw(draws, rng), np.full(draws, grid.slab_probability)
            anchor = rng.standard_normal((draws, grid.regression.basis.shape[1]))
            normals = [
                rng.standard_normal(len(grid.spectra[s].values)) for s in grid.spectrum[cells]
            ]
        else:
            probability, states = np.empty(draws), []
            for draw in range(draws):
                probability[draw] = np.mean([self._corrector.sweep() for _ in range(thin)])
                states.append(self._corrector.state())
            cells, anchor = (np.array([state[part] for state in states]) for part in (0, 1))
            normals = [state[2] for state in states]
        kept = self._assemble(cells, anchor, normals)
        if self._model.prior.has_spike:
            kept["expansion_probability"] = probability
        return kept

    def _assemble(self, cells: Array, anchor_normals: Floats, normals: list[Floats]) -> Draws:
        model, grid, regression = self._model, self._model.grid, self._model.grid.regression
        owners, scale, sigma = grid.spectrum[cells], grid.scale[cells], grid.sigma[cells]
        anchor = anchor_scores(regression) + sigma[:, None] * anchor_normals
        predictor = anchor @ regression.basis.T
        weights = np.zeros((len(cells), len(model.landmarks)))
        for owner in np.unique(owners[scale > 0]):
            own, spectrum = np.flatnonzero((owners == owner) & (scale > 0)), grid.spectra[owner]
            mean, sd = spectrum.moments(scale[own, None], sigma[own, None])
            coordinates = mean + sd * np.array([normals[draw] for draw in own])
            predictor[own] += spectrum.on_rows(coordinates)
            anchor[own] -= coordinates @ spectrum.to_anchor.T
            weights[own] = regression.scale * coordinates @ spectrum.to_landmarks.T
        rho = np.array([spectrum.rho for spectrum in grid.spectra])[owners]
        waves = draw_waves(model.metric, rho, scale * regression.scale, self._rng)
        states = np.fromiter(zip(rho, weights, waves, strict=True), object, len(cells))
        traces = {}
        if regression.noise.scale:
            traces["sigma"] = sigma * regression.sigma_unit
        if model.prior.scale is None:
            traces["expansion_scale"] = scale * regression.scale
        if model.prior.rho is None:
            traces["rho"] = rho
        return traces | {
            "predictor": regression.base + regression.scale * predictor[:, : regression.rows],
            "raw_coefficients": regression.coefficients(anchor),
            "state": states,
        }


def _freeze(
    kernel: str,
    metric: Metric,
    landmarks: Floats,
    is_exact: bool,
    states: list[tuple[float, Floats, Floats]],
) -> GpDraws:
    rho, weights, waves = (np.array(part) for part in zip(*states, strict=True))
    return GpDraws(kernel, metric, landmarks, rho, weights, waves if is_exact else None)
