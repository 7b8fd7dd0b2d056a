//! The same faults in an edit, which must also delete the records that it replaces.

use super::*;
use crate::edit::editor::Editor;

fn edited_dataset(folder: &Path) {
    pack(Packer::new(folder), sound_disk(), &[1, 2, 3, 4]).unwrap();
}

/// Rewrites two of the four records, and deletes one.
fn edit(folder: &Path, disk: Arc<dyn Disk>) -> Result<u64> {
    let editor = Editor::new(folder).set_label("1", Label::Class("cat".into())).remove("2");
    let editor = editor.set_field("3", "age", pcr_format::Value::Int(3));
    editor.apply_on(&Folder::opener(disk), &mut ()).map(|_| 0)
}

#[test]
fn editing() {
    fail_each_step(true, edited_dataset, edit);
}

#[test]
fn an_edit_that_was_killed_after_its_commit_is_finished_by_the_next() {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("out");
    edited_dataset(&folder);
    let disk = Arc::new(KilledWhileRemoving { folder: folder.clone(), copies: Mutex::default() });
    edit(&folder, disk.clone()).unwrap();
    let copies = disk.copies.lock().unwrap();
    assert_eq!(copies.len(), 10);
    for (n, killed) in copies.iter().enumerate() {
        // Once the journal is gone the edit is whole, and its key is unknown as for any other run.
        assert_eq!(edit(killed, sound_disk()).is_ok(), n < 7);
        assert!(pcr_testkit::files(killed) == pcr_testkit::files(&folder), "{killed:?}");
    }
}

struct KeepsRecords;

impl Disk for KeepsRecords {
    fn remove(&self, path: &Path) -> io::Result<()> {
        match path.extension().is_some_and(|extension| extension == "rec") {
            true => Err(io::ErrorKind::PermissionDenied.into()),
            false => fs::remove_file(path),
        }
    }
}

#[test]
fn an_edit_fails_until_the_records_that_it_replaced_are_deleted() {
    let root = tempfile::tempdir().unwrap();
    edited_dataset(root.path());
    for _ in 0..2 {
        let error = edit(root.path(), Arc::new(KeepsRecords)).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::PermissionDenied);
        assert!(error.to_string().contains("committed, but replaced records"), "{error}");
    }
    let other = Editor::new(root.path());
    assert!(other.apply_on(&Folder::opener(Arc::new(KeepsRecords)), &mut ()).is_err());
    edit(root.path(), sound_disk()).unwrap();
    assert_eq!(list(root.path()).unwrap().len(), 4);
}
