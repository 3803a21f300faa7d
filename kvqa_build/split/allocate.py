"""Allocate groups to splits, so that each split gets its fraction of the anchors and of the questions."""

from kvqa_build.engine.database import Database
from kvqa_build.split.tables import GROUP_SPLITS


def allocate_groups(db: Database, fractions: list[float]) -> None:
    """Create `GROUP_SPLITS` from `GROUP_SUMMARIES`. `fractions` has one item for each split.

    A group keeps its previous split. New groups of several anchors are allocated first, in descending order of size.
    Single anchors then restore the ratios.
    """
    db.execute_script(__package__)
    total_size = db.fetch_scalar("SELECT sum(size) FROM group_summaries")
    target_sizes = [fraction * total_size for fraction in fractions]
    previous_sizes = dict(db.fetch_all("SELECT previous_split_index, sum(size) FROM group_summaries GROUP BY ALL"))
    split_sizes = [previous_sizes.get(split_index, 0) for split_index in range(len(fractions))]
    enabled_splits = [split_index for split_index, fraction in enumerate(fractions) if fraction]

    allocations = []
    for group_id, group_size in db.fetch_all(
        """SELECT group_id, size FROM group_summaries WHERE previous_split_index IS NULL AND size > 1
           ORDER BY size DESC, estimated_question_count DESC, random_key"""
    ):
        split_index = _select_split(group_size, enabled_splits, split_sizes=split_sizes, target_sizes=target_sizes)
        split_sizes[split_index] += group_size
        allocations.append((group_id, split_index))
    db.load_records(GROUP_SPLITS, allocations, **GROUP_SPLITS.columns)
    db.execute(
        """INSERT INTO group_splits
           SELECT group_id, previous_split_index FROM group_summaries WHERE previous_split_index IS NOT NULL"""
    )

    deficits = [max(target_size - size, 0) for target_size, size in zip(target_sizes, split_sizes, strict=True)]
    _allocate_stratified(db, group_size=1, weights=deficits)
    _allocate_stratified(db, group_size=0, weights=fractions)


def _select_split(
    group_size: int, enabled_splits: list[int], *, split_sizes: list[int], target_sizes: list[float]
) -> int:
    """Return the index of the split that is least full relative to its target, so that each gets large groups too.

    If the group fits in no split, return the split with the largest deficit.
    """
    fitting_splits = [index for index in enabled_splits if split_sizes[index] + group_size <= target_sizes[index] + 0.5]
    if fitting_splits:
        return min(fitting_splits, key=lambda index: (split_sizes[index] + group_size / 2) / target_sizes[index])
    return max(enabled_splits, key=lambda index: target_sizes[index] - split_sizes[index])


def _allocate_stratified(db: Database, *, group_size: int, weights: list[float]) -> None:
    """Allocate the new groups of `group_size` in proportion to `weights`.

    The groups are sorted by their estimated question count and sampled at even intervals, so that each split gets a
    similar distribution of question counts. The held-out groups are sampled first, and the test groups from those.
    """
    group_count = db.fetch_scalar(
        "SELECT count(*) FROM group_summaries WHERE previous_split_index IS NULL AND size = $group_size",
        group_size=group_size,
    )
    train_weight, validation_weight, _ = weights
    scale = group_count / (sum(weights) or 1)
    db.execute(
        """INSERT INTO group_splits
           SELECT group_id, CASE WHEN NOT is_sampled(group_rank, $held_out_count, $group_count) THEN 0
                                 WHEN NOT is_sampled(held_out_rank, $test_count, $held_out_count) THEN 1
                                 ELSE 2 END
           FROM (SELECT group_id,
                        row_number() OVER (ORDER BY estimated_question_count, random_key, group_id) AS group_rank,
                        count_sampled(group_rank, $held_out_count, $group_count) AS held_out_rank
                 FROM group_summaries WHERE previous_split_index IS NULL AND size = $group_size)""",
        held_out_count=group_count - round(train_weight * scale),
        test_count=group_count - round((train_weight + validation_weight) * scale),
        group_count=group_count,
        group_size=group_size,
    )
