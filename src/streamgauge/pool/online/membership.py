"""Creation and eviction of the members and concepts of an online pool."""

import copy
from collections.abc import Collection

import numpy as np

from streamgauge.pool.online.concepts import LAST_SEEN
from streamgauge.pool.online.kernels import LABELS_UNTIL_TRAINING
from streamgauge.pool.online.row_buffer import NO_INDEX
from streamgauge.pool.online.selection import MAX_LEAD
from streamgauge.pool.online.state import EngineState
from streamgauge.pool.online.training import MIN_BATCH_SIZE, Member, MemberTrainer


def add_trainer(engine: EngineState) -> int:
    """Create the trainer and the first member of a new concept, and return its slot."""
    member = add_member(engine, NO_INDEX, engine.next_concept_number)
    concept = _find_free_slot(engine.trainers)
    engine.next_concept_number += 1
    engine.trainers[concept] = MemberTrainer(member, engine.schema.column_count)
    engine.selection.leads[concept] = engine.selection.visits[concept] = 0
    engine.queue.counters[LABELS_UNTIL_TRAINING] = min(engine.labels_until_training, MIN_BATCH_SIZE)
    return concept


def add_member(engine: EngineState, protected_concept: int, concept_number: int) -> Member:
    """Create a member. An eviction to free its slot never removes ``protected_concept``."""
    if len(engine.members) == len(engine.selection.member_concepts):
        _evict_member(engine, protected_concept)
    slot, row_count = _find_free_slot(engine.members), engine.tracker.row_count
    engine.members[slot] = Member(
        engine.next_member_number,
        concept_number,
        copy.deepcopy(engine.template),
        opened_at=row_count,
        last_trained_at=row_count,
    )
    engine.next_member_number += 1
    engine.selection.path_costs[slot] = MAX_LEAD / 2
    return engine.members[slot]


def _evict_member(engine: EngineState, protected_concept: int) -> None:
    """Remove the least recently trained member of the least recently seen concept."""
    evictable = [
        concept
        for concept, trainer in engine.trainers.items()
        if concept != protected_concept or len(trainer.members) > 1
    ]
    concept = min(evictable, key=engine.tracker.state.concept_counters[LAST_SEEN].__getitem__)
    trainer = engine.trainers[concept]
    evicted = min(
        trainer.members,
        key=lambda member: (member is trainer.active_member, member.last_trained_at),
    )
    trainer.members.remove(evicted)
    slot = next(slot for slot, member in engine.members.items() if member is evicted)
    del engine.members[slot]
    engine.selection.member_concepts[slot] = NO_INDEX
    engine.buffer.predictions[:, slot] = np.nan
    if not trainer.members:
        del engine.trainers[concept]
        engine.tracker.remove_concept(concept, engine.buffer)
        engine.queue.concepts[engine.queue.concepts == concept] = NO_INDEX


def _find_free_slot(used_slots: Collection[int]) -> int:
    return min(set(range(len(used_slots) + 1)).difference(used_slots))
