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

from painnet.config.settings import Settings
from painnet.core.devices import choose_devices
from painnet.core.progress import Reporter
from painnet.core.threads import count_cores
from painnet.datamodules.schedule import AdaptingSchedule, Schedule
from painnet.errors import PainnetError, listed
from painnet.features.extraction import Features
from painnet.protocol.adaptation import Adaptation
from painnet.protocol.balancing import subsets_of_people
from painnet.protocol.problem import Problem
from painnet.protocol.splits import Fold, count_tested, describe_folds
from painnet.training.contract import FoldModel, Predicted
from painnet.training.networks.checkpoints import read_checkpoint
from painnet.training.networks.ensembles import Ensembles
from painnet.training.networks.fold_stack import Listener, Recipe
from painnet.training.networks.footprint import Footprint
from painnet.training.networks.stack_plan import StackPlan
from painnet.training.networks.stack_trainer import StackJob, StackTrainer
from painnet.training.networks.workers import Outcome, train_in_workers

_ROOM_FOR_ONE_MORE = 8


class NetworkLearner:
    def __init__(self, settings: Settings, problem: Problem) -> None:
        self.settings, self.problem = settings, problem
        self.devices = choose_devices(settings.device)
        self.trainer = StackTrainer(settings, problem, self.devices[0])
        self.network = self.trainer.network

    def fit(
        self, folds: Sequence[Fold], done: Collection[int], workspace: Path, reporter: Reporter
    ) -> Iterator[FoldModel]:
        settings, ensembles = self.settings, Ensembles(folds, self.settings.ensemble, workspace)
        by_key = {key: self._balanced(fold) for key, fold in ensembles.members.items()}
        done = ensembles.trained(done)
        schedule = Schedule.of(folds, settings.epochs, settings.batch_size, settings.seed)
        footprint = Footprint.of(self.network, self.trainer.data.input_shape, schedule.batch_size)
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

    def _balanced(self, fold: Fold) -> Fold:
        """Each member of an ensemble takes the next subset of people."""
        problem, rows = self.problem, fold.train
        if not problem.between_people:
            return fold
        subsets = subsets_of_people(
            problem.targets[rows], problem.subjects[rows], self.settings.seed
        )
        return replace(fold, balanced=rows[subsets[fold.member % len(subsets)]])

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
        repays = footprint.repays_workers(first, folds, schedule)
        if not (as_named or repays):
            devices = [first]
        roomy = footprint.stack_size(first)
        roomy += roomy >= _ROOM_FOR_ONE_MORE  # so that the final model needs no stack of its own
        size = min(settings.stack_size or roomy, math.ceil(folds / len(devices)))
        size = size if size > 1 and self.trainer.stackable else 1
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
        pays = self.devices[0].type == "cuda" and footprint.convolves
        bf16 = settings.precision == "bf16" or (
            settings.precision == "auto" and pays and torch.cuda.is_bf16_supported(False)
        )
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
    optimization = recipe.optimization.model_copy(update={"learning_rate": rate})
    last = replace(recipe, schedule=schedule, optimization=optimization, patience=None)
    return replace(recipe, adaptation=last)


def _folds_of(members: Sequence[Fold]) -> list[Fold]:
    return list({member.number: member for member in members}.values())
