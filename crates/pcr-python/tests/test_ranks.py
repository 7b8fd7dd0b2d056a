import pytest
from support import SAMPLES, ids

from pcrecords import Loader, _native, _ranks

TORCHRUN = {"RANK": "1", "WORLD_SIZE": "3"}
SLURM_STEP = {"SLURM_STEP_ID": "0", "SLURM_NTASKS": "4", "SLURM_STEP_NUM_TASKS": "4"}


@pytest.fixture
def under(data, monkeypatch):
    def build(variables, **options):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        return Loader(data, 4, size=8, **options)

    return build


@pytest.mark.parametrize(
    ("variables", "options", "expected"),
    [
        ({}, {}, (0, 1)),
        (TORCHRUN, {}, (1, 3)),
        (TORCHRUN, {"world_size": 3}, (1, 3)),
        (TORCHRUN, {"rank": 2}, (2, 3)),
        (TORCHRUN, {"world_size": 1}, (0, 1)),
        (TORCHRUN, {"rank": 0, "world_size": 2}, (0, 2)),
        (SLURM_STEP | TORCHRUN, {}, (1, 3)),
        (SLURM_STEP, {"rank": 0, "world_size": 1}, (0, 1)),
        (SLURM_STEP | {"SLURM_STEP_NUM_TASKS": "1"}, {}, (0, 1)),
        ({"SLURM_NTASKS": "4", "SLURM_PROCID": "0"}, {}, (0, 1)),
        ({"SLURM_NTASKS": "4", "SLURM_STEP_ID": "4294967290"}, {}, (0, 1)),
    ],
)
def test_the_rank_is_found(under, variables, options, expected):
    loader = under(variables, **options)
    assert (loader.rank, loader.world_size) == expected


@pytest.mark.parametrize(
    ("variables", "options", "named"),
    [
        (SLURM_STEP, {}, "SLURM_STEP_NUM_TASKS=4"),
        ({"SLURM_STEP_ID": "2", "SLURM_NTASKS": "2"}, {}, "SLURM_NTASKS=2"),
        ({"OMPI_COMM_WORLD_SIZE": "2"}, {}, "no known rank"),
        ({"WORLD_SIZE": "2"}, {}, "no known rank"),
        ({"RANK": "1"}, {}, "no known rank"),
        ({"RANK": "one", "WORLD_SIZE": "2"}, {}, "RANK is 'one'"),
        ({}, {"world_size": 2}, "needs a rank"),
        ({}, {"rank": 1}, "needs a world_size"),
        (TORCHRUN, {"world_size": 2}, "needs a rank"),
        ({}, {"rank": 2, "world_size": 2}, "not below"),
    ],
)
def test_the_rank_is_never_guessed(under, variables, options, named):
    with pytest.raises((RuntimeError, ValueError), match=named):
        under(variables, **options)


def test_a_loader_built_before_the_rank_was_known_is_refused(under):
    early, deliberate = under({}), under({}, world_size=1)
    under(TORCHRUN)
    with pytest.raises(RuntimeError, match="built before"):
        iter(early)
    assert len(list(deliberate)) == SAMPLES // 4


def test_evaluation_ranks_together_see_each_sample_once(under):
    ranks = [under({"RANK": str(rank), "WORLD_SIZE": "5"}, task="eval") for rank in range(5)]
    assert sorted(id for loader in ranks for id in ids(loader)) == list(range(SAMPLES))


@pytest.mark.parametrize("launcher", [{"LOCAL_WORLD_SIZE": "3"}, {"MASTER_ADDR": "127.0.0.1"}])
def test_ranks_on_one_machine_share_its_cpus(under, launcher):
    alone = under({}).threads
    assert under(TORCHRUN | launcher).threads == max(1, alone // 3)
    assert under({}, threads=5).threads == 5


@pytest.mark.parametrize(
    ("launcher", "world_size", "threads"),
    [
        ({"SLURM_STEP_TASKS_PER_NODE": "1"}, 2, 32),
        ({"SLURM_STEP_TASKS_PER_NODE": "1(x2)", "MASTER_ADDR": "node1"}, 8, 16),
        ({"SLURM_STEP_TASKS_PER_NODE": "4(x2),3"}, 11, None),
        ({"OMPI_COMM_WORLD_LOCAL_SIZE": "1", "OMPI_COMM_WORLD_SIZE": "2"}, 8, 16),
        ({"MPI_LOCALNRANKS": "1", "PMI_SIZE": "2"}, 2, None),
    ],
)
def test_ranks_that_a_task_spawns_share_its_cpus(monkeypatch, launcher, world_size, threads):
    monkeypatch.setattr(_native, "default_threads", lambda: 64)
    for name, value in (launcher | {"RANK": "0", "WORLD_SIZE": str(world_size)}).items():
        monkeypatch.setenv(name, value)
    assert _ranks.default_threads() == threads
