//! How many threads one rank should use.

/// The variables that tell how many tasks Slurm, Open MPI or MPICH started on this machine.
const TASKS_PER_MACHINE: [&str; 3] =
    ["SLURM_STEP_TASKS_PER_NODE", "OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"];

/// This process's share of the CPUs, which is the default number of decoding threads.
///
/// It respects CPU affinity and cgroup quotas, and leaves equal shares to the other ranks that
/// torchrun, Slurm or MPI started on this machine.
pub fn default_threads() -> usize {
    let usable = std::thread::available_parallelism().map_or(1, usize::from);
    share(usable, |name| std::env::var(name).ok())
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
}
