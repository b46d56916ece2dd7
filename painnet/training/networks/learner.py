"""The learner for networks: it groups folds into stacks, and hands those to the devices."""

import math
from collections import deque
from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import torch

from painnet.config.settings import USUAL_VALIDATION, Settings
from painnet.core.devices import choose_devices
from painnet.core.progress import Reporter
from painnet.core.threads import count_cores
from painnet.datamodules.choice import balanced
from painnet.datamodules.schedule import USUAL_LENGTH, AdaptingSchedule, Schedule
from painnet.errors import PainnetError, listed
from painnet.features.extraction import Features
from painnet.protocol.adaptation import Adaptation
from painnet.protocol.problem import Problem
from painnet.protocol.splits import Fold, count_tested, describe_folds, with_validation_subjects
from painnet.training.contract import FoldModel, Predicted
from painnet.training.networks.blueprint import has_own_steps
from painnet.training.networks.checkpoints import lightning_checkpoint, read_checkpoint
from painnet.training.networks.ensembles import Ensembles
from painnet.training.networks.footprint import Footprint
from painnet.training.networks.lightning_settings import reads_validation
from painnet.training.networks.recipe import Listener, Recipe
from painnet.training.networks.stack_plan import StackPlan
from painnet.training.networks.stack_trainer import StackJob, StackTrainer
from painnet.training.networks.workers import Outcome, train_in_workers

_ROOM_FOR_ONE_MORE = 8
_SECONDS_OF_LIGHTNING_STEP = 0.004  # however small the network


class NetworkLearner:
    def __init__(self, settings: Settings, problem: Problem) -> None:
        self.settings, self.problem = settings, problem
        self.devices = choose_devices(settings.device)
        self.trainer = StackTrainer(settings, problem, self.devices[0])
        self.network = self.trainer.network

    def fit(
        self, folds: Sequence[Fold], done: Collection[int], workspace: Path, reporter: Reporter
    ) -> Iterator[FoldModel]:
        self.trainer.check_training()
        settings, optimization = self.settings, self.trainer.optimization
        folds = self._with_validation(folds)
        ensembles = Ensembles(folds, settings.ensemble, workspace)
        own_loss = bool(optimization.loss) or has_own_steps(self.network)
        by_key = {
            key: balanced(fold, self.problem, settings, own_loss)
            for key, fold in ensembles.members.items()
        }
        done = ensembles.trained(done)
        step_size = settings.batch_size * optimization.accumulate
        usual = getattr(self.network, "usual_length", USUAL_LENGTH)
        schedule = Schedule.of(folds, settings.epochs, step_size, settings.seed, usual)
        batch_size = min(settings.batch_size, schedule.batch_size)
        footprint = Footprint.of(self.network, self.trainer.data.input_shape, batch_size)
        recipe = self._recipe(schedule, footprint)
        if any(len(fold.adapt) for fold in folds):
            recipe = _with_adaptation(recipe, Adaptation.of(settings))
        plan, devices, threads = self._plan(by_key, done, workspace, schedule, footprint)
        stacks = [members for members in plan.stacks if not set(members) <= set(done)]
        if not stacks:
            return
        wanted = _folds_of([by_key[key] for members in stacks for key in members])
        fitted = dict(zip((f.number for f in wanted), self.trainer.data.fit(wanted), strict=True))

        def job(members: list[int]) -> StackJob:
            stacked, path = [by_key[key] for key in members], plan.checkpoint_path(members)
            scalings = [fitted[fold.number] for fold in stacked]
            return StackJob(members, stacked, scalings, recipe, path, threads)

        waiting = deque(map(job, stacks))
        total = sum(map(len, plan.stacks))
        shares = [read_checkpoint(job.checkpoint, reporter.say)[1] for job in waiting]
        trained = total - sum(len(m) * (1 - s) for m, s in zip(stacks, shares, strict=True))
        workers = f" in {len(devices)} processes" * (len(devices) > 1)
        every = _folds_of([by_key[key] for members in plan.stacks for key in members])
        planned = describe_folds(every if count_tested(wanted) else wanted)
        planned += f" of {settings.ensemble} networks" * (settings.ensemble > 1)
        size = max(1, *(count_tested(job.folds) for job in waiting))
        reporter.say(
            f"Training {planned} on {listed(dict.fromkeys(devices), 8)}"
            f"{workers}, in stacks of {size}, for {schedule.epochs} epochs of "
            f"{schedule.steps} steps." + f" Resuming at {trained / total:.0%}." * (trained > 0)
        )
        if size == 1 < count_tested(every) and (why := self._why_singly(footprint)):
            reporter.say(f"The folds train singly, because {why}.")
        steps = sum(own.steps for own in recipe.by_stage(self.network).values())
        with reporter.progress("Training", total * steps, trained * steps) as advance:
            listener = Listener(advance, reporter.epoch, cache(reporter.say))  # each line once
            with closing(self._train(waiting, devices, workspace, listener)) as outcomes:
                for finished, models in outcomes:
                    if models is not None:
                        for key, model in zip(finished.members, models, strict=True):
                            if key not in done:
                                yield from ensembles.gather(key, model)
                        finished.checkpoint.unlink(missing_ok=True)
                        lightning_checkpoint(finished.checkpoint).unlink(missing_ok=True)
                    elif len(finished.folds) > 1:
                        reporter.say(f"A stack of {len(finished.folds)} is out of memory. Halving.")
                        waiting.extendleft(map(job, reversed(plan.divide(finished.members, 2))))
                    else:
                        raise PainnetError(
                            "One fold does not fit in the GPU's memory. "
                            "Lower batch_size, or features.rate for raw windows."
                        )

    def predict(self, model: FoldModel, rows: np.ndarray) -> Predicted:
        return self.trainer.predict(model, rows)

    def switch_to(self, features: Features) -> None:
        self.trainer.switch_to(features)

    def _with_validation(self, folds: Sequence[Fold]) -> Sequence[Fold]:
        """A plateau, a monitor or a `validation_step` needs subjects to validate on."""
        settings, problem = self.settings, self.problem
        plateau = self.trainer.optimization.schedule == "plateau"
        if settings.validation == 0 and plateau:
            raise PainnetError("model.schedule=plateau needs validation above 0.")
        decided = settings.validation is not None or settings.patience
        if decided or not (plateau or reads_validation(settings, self.network)):
            return folds
        draw = problem.subjects, USUAL_VALIDATION, settings.seed, problem.strata
        return [with_validation_subjects(fold, *draw) for fold in folds]

    def _why_singly(self, footprint: Footprint) -> str | None:
        if self.trainer.why_lightning or self.settings.stack_size == 1:
            return self.trainer.why_lightning
        if not self.settings.stack_size and footprint.stack_size(self.devices[0]) == 1:
            if self.devices[0].type == "cpu" and footprint.convolves:
                return "one fold's convolutions keep a CPU busy. stack_size=8 would stack them"
            return "one fold is large enough to keep the device busy"
        return self.trainer.stacking if isinstance(self.trainer.stacking, str) else None

    def _train(
        self,
        waiting: deque[StackJob],
        devices: list[torch.device],
        workspace: Path,
        listener: Listener,
    ) -> Generator[Outcome, None, None]:
        if len(devices) > 1:
            yield from train_in_workers(
                self.settings, self.problem, devices, waiting, workspace, listener
            )
        while waiting:
            job = waiting.popleft()
            yield job, self.trainer.train(job, listener)

    def _plan(
        self,
        every: dict[int, Fold],
        done: Collection[int],
        workspace: Path,
        schedule: Schedule,
        footprint: Footprint,
    ) -> tuple[StackPlan, list[torch.device], int | None]:
        """The stacks, a device for each process, and each one's threads.

        None of it depends on how much is done, so a resumed study rounds as it would have.
        """
        settings, devices, first = self.settings, self.devices, self.devices[0]
        wanted = sum(settings.final_model or not fold.final for fold in every.values())
        folds = math.ceil(wanted / settings.shard_of[1])
        as_named = isinstance(settings.device, list)
        overhead = _SECONDS_OF_LIGHTNING_STEP * bool(self.trainer.why_lightning)
        repays = footprint.repays_workers(first, folds, schedule, overhead)
        if not (as_named or repays):
            devices = [first]
        roomy = footprint.stack_size(first)
        roomy += roomy >= _ROOM_FOR_ONE_MORE  # so that the final model needs no stack of its own
        size = min(settings.stack_size or roomy, math.ceil(folds / len(devices)))
        size = size if size > 1 and not isinstance(self.trainer.stacking, str) else 1
        machine = f"{len(devices)} {first.type}, stack_size={settings.stack_size}"
        plan = StackPlan(workspace, list(every), done, size, machine)
        cores = count_cores(settings.workers)
        if first.type == "cpu" and repays and not as_named:
            devices = [first] * footprint.cpu_workers(cores, size)
        devices = devices[: max(1, len(plan.stacks))]
        return (
            plan,
            devices,
            max(1, cores // len(devices)) if len(devices) > 1 else settings.workers,
        )

    def _recipe(self, schedule: Schedule, footprint: Footprint) -> Recipe:
        settings = self.settings
        pays = settings.precision == "auto" and footprint.repays_bf16(self.devices[0])
        bf16 = settings.precision == "bf16" or pays
        return Recipe(
            schedule,
            self.trainer.optimization,
            settings.patience,
            bf16,
            settings.checkpoint_seconds,
        )


def _with_adaptation(recipe: Recipe, adaptation: Adaptation | None) -> Recipe:
    assert adaptation is not None
    usual, rate = recipe.schedule, adaptation.learning_rate or recipe.optimization.learning_rate
    schedule = AdaptingSchedule(1, adaptation.steps, usual.batch_size, usual.seed, adaptation.share)
    steady = {"schedule": "constant", "warmup_epochs": 0, "weight_averaging": 0}
    optimization = recipe.optimization.model_copy(update={"learning_rate": rate} | steady)
    last = replace(recipe, schedule=schedule, optimization=optimization, patience=None)
    return replace(recipe, adaptation=last)


def _folds_of(members: Sequence[Fold]) -> list[Fold]:
    return list({member.number: member for member in members}.values())
