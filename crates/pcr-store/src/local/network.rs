//! Telling a network file system from a local disk.

use std::path::Path;

#[cfg(target_os = "linux")]
pub(super) fn is_on_network(folder: &Path) -> bool {
    const KINDS: [u32; 11] = [
        0x0000_6969, // NFS
        0x0bd0_0bd0, // Lustre
        0x4750_4653, // GPFS
        0x1983_0326, // BeeGFS
        0x00c3_6400, // Ceph
        0xff53_4d42, // CIFS
        0xfe53_4d42, // SMB2
        0x0102_1997, // 9P
        0x5346_414f, // AFS
        0x1803_1977, // WekaFS
        0x6573_5546, // FUSE, as which buckets are mounted
    ];
    rustix::fs::statfs(folder).is_ok_and(|found| KINDS.contains(&(found.f_type as u32)))
}

#[cfg(target_os = "macos")]
pub(super) fn is_on_network(folder: &Path) -> bool {
    const MNT_LOCAL: u32 = 0x1000;
    rustix::fs::statfs(folder).is_ok_and(|found| found.f_flags & MNT_LOCAL == 0)
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
pub(super) fn is_on_network(_: &Path) -> bool {
    false
}
