//! How many threads one rank should use.

/// The variables that tell how many tasks Slurm, Open MPI or MPICH started on this machine.
const TASKS_PER_MACHINE: [&str; 3] =
    ["SLURM_STEP_TASKS_PER_NODE", "OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"];

/// This process's share of the CPUs, which is the default number of decoding threads.
///
/// It respects CPU affinity and cgroup quotas, and leaves equal shares to the other ranks that
/// torchrun, Slurm or MPI started on this machine. A rank that its launcher has bound to some of
/// the CPUs, as `torchrun --numa-binding` does, takes its share of the launcher's and not of its own.
pub fn default_threads() -> usize {
    share_when_bound(usable_cpus(), launcher_cpus, |name| std::env::var(name).ok())
}

fn usable_cpus() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// How many CPUs this process could use with its parent's affinity, within its own cgroup's limits.
#[cfg(target_os = "linux")]
fn launcher_cpus() -> Option<usize> {
    use rustix::thread::{sched_getaffinity, sched_setaffinity};

    let affinity = sched_getaffinity(Some(rustix::process::getppid()?)).ok()?;
    // Affinity belongs to a thread, so trying it on a new one changes nothing else.
    let count = move || sched_setaffinity(None, &affinity).ok().map(|()| usable_cpus());
    std::thread::Builder::new().spawn(count).ok()?.join().ok()?
}

#[cfg(not(target_os = "linux"))]
fn launcher_cpus() -> Option<usize> {
    None
}

/// A share of the launcher's CPUs, but no more than the `usable` ones that this process is bound to.
fn share_when_bound(
    usable: usize,
    launcher: impl FnOnce() -> Option<usize>,
    variable: impl Fn(&str) -> Option<String>,
) -> usize {
    match share(usable, &variable) {
        all if all == usable => all,
        _ => share(launcher().unwrap_or(0).max(usable), &variable).min(usable),
    }
}

fn share(usable: usize, variable: impl Fn(&str) -> Option<String>) -> usize {
    // Slurm writes counts like "4(x2),3".
    let count = |name: &str| {
        let text = variable(name)?;
        text.split(['(', ',']).next()?.parse::<usize>().ok().filter(|&count| count > 0)
    };
    let tasks = TASKS_PER_MACHINE.into_iter().find_map(count).unwrap_or(1);
    let for_task = count("SLURM_CPUS_PER_TASK").map_or(usable / tasks, |cpus| cpus.min(usable));
    // Some launchers copy the task count to LOCAL_WORLD_SIZE; only a lone task has ranks inside it.
    let ranks_in_task = count("LOCAL_WORLD_SIZE").unwrap_or(1).div_ceil(tasks);
    (for_task / ranks_in_task).max(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_on_one_machine_share_its_cpus() {
        let threads = |usable, variables: &[(&str, &str)]| {
            share(usable, |name| Some(variables.iter().find(|v| v.0 == name)?.1.into()))
        };
        let slurm = ("SLURM_STEP_TASKS_PER_NODE", "4(x2),3");
        let torchrun = ("LOCAL_WORLD_SIZE", "4");
        assert_eq!(threads(64, &[]), 64);
        assert_eq!(threads(64, &[torchrun]), 16);
        assert_eq!(threads(2, &[torchrun]), 1);
        assert_eq!(threads(64, &[slurm]), 16);
        assert_eq!(threads(64, &[slurm, torchrun]), 16);
        assert_eq!(threads(12, &[slurm, ("SLURM_CPUS_PER_TASK", "12")]), 12);
        assert_eq!(threads(64, &[torchrun, ("SLURM_CPUS_PER_TASK", "32")]), 8);
        assert_eq!(threads(8, &[("LOCAL_WORLD_SIZE", "0")]), 8);
    }

    #[test]
    fn cpus_that_the_launcher_has_divided_are_not_divided_again() {
        let threads = |usable, launcher, name: &str| {
            share_when_bound(usable, || launcher, |asked| (asked == name).then(|| "8".into()))
        };
        for name in ["LOCAL_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"] {
            // Eight ranks on 128 CPUs: bound to their own, four to a NUMA node, or not at all.
            for usable in [16, 64, 128] {
                assert_eq!(threads(usable, Some(128), name), 16);
            }
            assert_eq!(threads(4, Some(128), name), 4);
            // The launcher itself is bound, or cannot be asked.
            assert_eq!((threads(32, Some(32), name), threads(32, None, name)), (4, 4));
        }
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn a_bound_thread_finds_the_cpus_of_its_parent_process() {
        use rustix::thread::{CpuSet, sched_getcpu, sched_setaffinity};

        let (before, mut one) = (usable_cpus(), CpuSet::new());
        one.set(sched_getcpu());
        let bound = move || {
            sched_setaffinity(None, &one).unwrap();
            (launcher_cpus(), usable_cpus())
        };
        assert_eq!(std::thread::spawn(bound).join().unwrap(), (Some(before), 1));
    }
}
