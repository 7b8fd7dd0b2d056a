use crate::support::*;

#[test]
fn merged_parts_have_the_ids_of_one_run_and_the_parts_own_records() {
    let scratch = Scratch::with_pets(30);
    scratch.put("src/ant/only.jpg", jpeg(99, 16));
    scratch.pcr("pack src -o whole").ok();
    let ranks = ["0", "1", "2"].map(|rank| {
        let mut command =
            scratch.command("pack src -o src/out --part auto --record-size 4KiB --json");
        command
            .env("RANK", rank)
            .env("WORLD_SIZE", "3")
            .stdout(std::process::Stdio::null())
            .spawn()
            .unwrap()
    });
    ranks.into_iter().for_each(|mut rank| assert!(rank.wait().unwrap().success()));
    scratch.pcr("info src/out").fails_with("pcr merge");
    scratch.pcr("verify src/out/part-1-of-3 --against src").ok();
    let again = scratch.pcr("pack src -o src/out --part 1/3 --record-size 4KiB --json").json();
    assert!(again["kept"] == again["samples"] && again["kept"] != 0);

    let parts = files(&scratch.path("src/out"));
    scratch.pcr("merge src/out -o elsewhere").ok();
    assert!(parts == files(&scratch.path("src/out")));
    assert_eq!(scratch.pcr("merge src/out --json").json()["samples"], 31);
    assert_eq!(scratch.contents("src/out"), scratch.contents("whole"));
    assert_eq!(
        scratch.open("src/out").source_order().unwrap(),
        scratch.open("whole").source_order().unwrap()
    );
    let mut merged = files(&scratch.path("src/out"));
    assert!(merged == files(&scratch.path("elsewhere")));
    merged.remove("manifest.pcr");
    assert!(merged.values().all(|record| parts.values().any(|part| part == record)));
    scratch.pcr("pack src -o src/out --part 0/3").fails_with("already there");
}

#[test]
fn slurm_tasks_and_arrays_name_their_part_and_a_part_may_be_empty() {
    let scratch = Scratch::with_pets(1);
    let run = |variables: &str| {
        scratch.shell(&format!("env -i {variables} \"$PCR\" pack src -o out --part auto"))
    };
    let array = "SLURM_ARRAY_TASK_COUNT=2 SLURM_ARRAY_TASK_MIN=1 SLURM_ARRAY_TASK_ID";
    assert!(run("SLURM_PROCID=0 SLURM_NTASKS=4").ok().out.contains("part-0-of-4"));
    assert!(
        run(&format!("{array}=2 SLURM_PROCID=1 SLURM_NTASKS=2")).ok().out.contains("part-3-of-4")
    );
    assert_eq!([run("").status, run("RANK=2 WORLD_SIZE=2").status], [2, 2]);
    scratch.pcr("merge out").fails_with("not [1, 2]");
    scratch.pcr("pack src -o out --part 1/4").ok();
    scratch.pcr("pack src -o out --part 2/4").ok();
    assert_eq!(scratch.pcr("merge out --json").json()["samples"], 1);
}
