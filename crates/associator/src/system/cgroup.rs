//! The memory limit of the process's control group, which Slurm, systemd and containers set.
//!
//! `sysinfo` gives no limit if any level lacks a file, as does a group that has not been given the controller.

use std::path::{Path, PathBuf};

use super::figure;

/// The smallest limit of the process's group and its ancestors. `root` is the root of the file system.
pub(super) fn memory_limit(root: &Path) -> Option<u64> {
    let read = |path: PathBuf| std::fs::read_to_string(path).unwrap_or_default();
    let [groups, mounts] = ["cgroup", "mountinfo"].map(|name| read(root.join("proc/self").join(name)));
    let mut limits = Vec::new();
    for line in groups.lines() {
        let (kind, usual, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => (" - cgroup2 ", "/sys/fs/cgroup", group),
            [_, controllers, group] if controllers.split(',').any(|name| name == "memory") => {
                (" - cgroup ", "/sys/fs/cgroup/memory", group)
            }
            _ => continue,
        };
        let mounted = mounts.lines().filter(|mount| mount.contains(kind)).filter_map(|mount| {
            let mut fields = mount.split(' ').skip(3);
            fields.next().zip(fields.next())
        });
        // A container may mount only its own branch of the groups.
        for (branch, place) in mounted.chain([("/", usual)]) {
            for level in Path::new(group).strip_prefix(branch).into_iter().flat_map(Path::ancestors) {
                let folder = root.join(place.trim_start_matches('/')).join(level);
                limits.extend(figure(&read(folder.join("memory.max")), ""));
                limits.extend(figure(&read(folder.join("memory.limit_in_bytes")), ""));
            }
        }
    }
    limits.into_iter().min()
}

#[cfg(test)]
mod tests {
    fn limit(files: &[(&str, &str)]) -> Option<u64> {
        let root = tempfile::tempdir().unwrap();
        for (name, contents) in files {
            let path = root.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, format!("{contents}\n")).unwrap();
        }
        super::memory_limit(root.path())
    }

    #[test]
    fn a_jobs_limit_binds_the_steps_below_it() {
        let second_version = [
            ("proc/self/cgroup", "0::/slurm/job_7/step_0/task_0"),
            ("sys/fs/cgroup/slurm/job_7/step_0/memory.max", "max"),
            ("sys/fs/cgroup/slurm/job_7/memory.max", "4000"),
            ("sys/fs/cgroup/slurm/job_8/memory.max", "10"),
            ("sys/fs/cgroup/slurm/memory.max", "9000"),
        ];
        assert_eq!(limit(&second_version), Some(4000));
        assert_eq!(limit(&second_version[..2]), None);
        let first_version = [
            ("proc/self/cgroup", "5:cpu:/other\n4:hugetlb,memory:/job_7/step_0\n0::/"),
            ("proc/self/mountinfo", "40 36 0:36 / /cgroup/memory rw shared:9 - cgroup cgroup rw,memory"),
            ("cgroup/memory/job_7/step_0/memory.limit_in_bytes", "9223372036854771712"),
            ("cgroup/memory/job_7/memory.limit_in_bytes", "4000"),
            ("cgroup/memory/other/memory.limit_in_bytes", "10"),
        ];
        assert_eq!(limit(&first_version), Some(4000));
    }

    #[test]
    fn a_container_sees_only_its_own_branch() {
        let files = [
            ("proc/self/cgroup", "4:memory:/docker/abc/inner"),
            (
                "proc/self/mountinfo",
                "40 36 0:36 /docker/abc /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory",
            ),
            ("sys/fs/cgroup/memory/memory.limit_in_bytes", "5000"),
            ("sys/fs/cgroup/memory/inner/memory.limit_in_bytes", "3000"),
        ];
        assert_eq!((limit(&files), limit(&files[..3]), limit(&[])), (Some(3000), Some(5000), None));
    }
}
