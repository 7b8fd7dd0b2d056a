//! Editing and merging in a bucket, compared with the same on a local disk.

use pcr_testkit::{Scratch, files, output, proxy};

use crate::writing::{kill_after, objects, pcr, rclone};

#[test]
fn an_edit_in_a_bucket_gives_what_it_does_on_a_disk_also_after_a_kill() {
    let scratch = Scratch::with_pets(3);
    let Some(server) = rclone(&scratch) else { return };
    let run = |line: &str| output(&mut pcr(&scratch, server.port, line));
    scratch.put("fixes.csv", "key,label\ncat/0.jpg,ant\n");
    scratch.put("gone.txt", "dog/1.jpg\n");
    let edit = |place: &str| format!("edit {place} --set fixes.csv --remove gone.txt");
    run("pack src -o old --record-size 1");
    run("copy old new");
    run(&edit("new"));
    let expected = files(&scratch.path("new"));

    for requests in (12..).step_by(6) {
        let name = format!("killed-{requests}");
        let url = format!("s3://bucket/{name}");
        run(&format!("copy old {url}"));
        let was_killed = kill_after(&scratch, server.port, &edit(&url), requests);
        if was_killed {
            run(&format!("verify {url}"));
            let again = pcr(&scratch, server.port, &edit(&url)).output().unwrap();
            // A kill after the last deletion leaves nothing to finish.
            assert!(
                again.status.success()
                    || String::from_utf8_lossy(&again.stderr).contains("no such key")
            );
        }
        assert!(objects(server.port, &name) == expected, "{name}");
        if !was_killed {
            assert!(requests > 18);
            break;
        }
    }
}

#[test]
fn parts_and_datasets_merge_in_a_bucket_and_it_is_a_source() {
    let scratch = Scratch::with_pets(4);
    let Some(server) = rclone(&scratch) else { return };
    let flaky = proxy::proxy(server.port, proxy::one_in_ten_writes);
    for place in ["", "s3://bucket/"] {
        for line in [
            "pack src -o @a --part 0/2",
            "pack src -o @a --part 1/2",
            "merge @a",
            "merge @a @a -o @all --key-prefix= --key-prefix b/",
        ] {
            let port = if line.ends_with("b/") { flaky.port } else { server.port };
            output(&mut pcr(&scratch, port, &line.replace('@', place)));
        }
    }
    for name in ["a", "all"] {
        assert!(objects(server.port, name) == files(&scratch.path(name)), "{name}");
    }
    output(&mut pcr(&scratch, server.port, "pack s3://bucket/all -o again"));
    output(&mut pcr(&scratch, server.port, "verify all --against again"));
}
