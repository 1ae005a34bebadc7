//! Whatever happens to a command, the user's files stay whole.
#![cfg(target_os = "linux")]

use std::fs::{self, Permissions};
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{self, Stdio};

use assert_cmd::Command;
use assert_cmd::assert::Assert;
use nix::sys::ptrace;
use nix::sys::signal::{SigHandler, Signal, kill, signal};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::Pid;
use tempfile::{TempDir, tempdir};

const PROGRAM: &str = env!("CARGO_BIN_EXE_wavesched");
const KERNEL: &str = "examples/attention.gfx942.mir";
/// A function that takes no time to schedule, and comes out as it went in.
const SMALL: &str = "---\nname: f\nbody: |\n  bb.0:\n    S_ENDPGM 0\n...\n";
const SCHEDULE_SMALL: &str = "schedule --cpu gfx942 small.mir";

fn schedule() -> Command {
    let mut command = Command::new(PROGRAM);
    command.arg("schedule");
    command
}

/// Runs a script in `folder`. In it, `small` schedules `small.mir`.
fn shell(folder: &Path, script: &str) -> Assert {
    let script =
        format!(r#"wavesched() {{ "$0" "$@"; }}; small() {{ "$0" {SCHEDULE_SMALL} "$@"; }}; {script}"#);
    Command::new("sh").args(["-c", &script, PROGRAM]).current_dir(folder).assert()
}

/// A folder with `small.mir`, and an `out.mir` that holds `old`.
fn small_folder() -> TempDir {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("small.mir"), SMALL).unwrap();
    fs::write(folder.path().join("out.mir"), "old").unwrap();
    folder
}

fn read(folder: &TempDir, name: &str) -> String {
    fs::read_to_string(folder.path().join(name)).unwrap()
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn an_output_file_is_replaced_whole_or_not_at_all() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("kernel.mir");
    fs::copy(KERNEL, &path).unwrap();
    schedule().args(["--cpu", "gfx908", "-o"]).arg(&path).arg(&path).assert().code(2);
    assert_eq!(fs::read(&path).unwrap(), fs::read(KERNEL).unwrap());

    schedule().arg("-o").arg(&path).arg(&path).assert().success();
    assert_eq!(fs::read(&path).unwrap(), schedule().arg(KERNEL).output().unwrap().stdout);
    assert_eq!(names_in(folder.path()), ["kernel.mir"]);
}

#[test]
fn a_report_never_replaces_the_input_or_the_output() {
    let folder = tempdir().unwrap();
    let (path, other) = (folder.path().join("kernel.mir"), folder.path().join("out.mir"));
    fs::copy(KERNEL, &path).unwrap();
    schedule().arg("--report").arg(&path).arg(&path).assert().code(2);
    schedule().arg("--report").arg(&other).arg("-o").arg(&other).arg(&path).assert().code(2);
    shell(folder.path(), "wavesched schedule --report kernel.mir - < kernel.mir").code(2);
    shell(folder.path(), "ln -s . here && wavesched schedule --report here/out.mir -o out.mir kernel.mir")
        .code(2);
    schedule().args(["--report", "-", KERNEL]).assert().code(2).stdout("");
    assert!(fs::read(&path).unwrap() == fs::read(KERNEL).unwrap() && !other.exists());
}

#[test]
fn a_full_disk_is_an_error_and_spares_the_old_file() {
    schedule().args([KERNEL, "-o", "/dev/full"]).assert().code(2);

    let folder = tempdir().unwrap();
    let path = folder.path().join("kernel.mir");
    fs::copy(KERNEL, &path).unwrap();
    let limited = "ulimit -c 0; ulimit -f 16; wavesched schedule kernel.mir -o kernel.mir";
    shell(folder.path(), &format!("trap '' XFSZ; {limited}")).code(2);
    shell(folder.path(), &format!("{limited}; kill -l $?")).stdout("XFSZ\n");
    assert_eq!(fs::read(&path).unwrap(), fs::read(KERNEL).unwrap());
    assert_eq!(names_in(folder.path()), ["kernel.mir"]);
}

#[test]
fn a_closed_pipe_is_no_error() {
    for output in ["-", "/dev/stdout"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = process::Command::new(PROGRAM);
        command.args(["schedule", KERNEL, "-o", output]).stdout(writer.try_clone().unwrap()).stderr(writer);
        assert!(command.status().unwrap().success(), "{output}");
    }
}

/// Starts scheduling `small.mir` into `out.mir`, stopped and under this thread's control.
fn start_traced(folder: &Path) -> Pid {
    let mut command = process::Command::new(PROGRAM);
    command.args(SCHEDULE_SMALL.split(' ')).args(["-o", "out.mir"]).current_dir(folder).stderr(Stdio::null());
    let prepare = || {
        // A job in the background inherits this signal ignored.
        // SAFETY: no handler is installed.
        unsafe { signal(Signal::SIGINT, SigHandler::SigDfl) }?;
        Ok(ptrace::traceme()?)
    };
    // SAFETY: `prepare` only makes system calls.
    let pid = Pid::from_raw(unsafe { command.pre_exec(prepare) }.spawn().unwrap().id().cast_signed());
    assert_eq!(waitpid(pid, None), Ok(WaitStatus::Stopped(pid, Signal::SIGTRAP)));
    ptrace::setoptions(pid, ptrace::Options::PTRACE_O_TRACESYSGOOD | ptrace::Options::PTRACE_O_EXITKILL)
        .unwrap();
    pid
}

/// Stops the command before and after each system call, and sends `signal` at the stop that comes `stops` after
/// its temporary file appears. Returns whether it was sent before that file took the output's place.
fn interrupt(folder: &TempDir, signal: Signal, stops: usize) -> bool {
    let pid = start_traced(folder.path());
    let resume = |passed_on| {
        // After SIGKILL there is nothing to resume.
        let _ = ptrace::syscall(pid, passed_on);
        waitpid(pid, None).unwrap()
    };
    let is_writing = || names_in(folder.path()).len() > 2;
    while !is_writing() {
        assert_eq!(resume(None), WaitStatus::PtraceSyscall(pid));
    }
    (0..stops).for_each(|_| assert_eq!(resume(None), WaitStatus::PtraceSyscall(pid)));
    let was_writing = is_writing();
    kill(pid, signal).unwrap();
    let mut status = resume(None);
    loop {
        status = match status {
            WaitStatus::PtraceSyscall(_) => resume(None),
            WaitStatus::Stopped(_, passed_on) => resume(Some(passed_on)),
            ended => {
                assert_eq!(ended, WaitStatus::Signaled(pid, signal, false));
                return was_writing;
            }
        };
    }
}

#[test]
fn an_interrupt_at_any_step_of_writing_leaves_a_whole_file_and_no_other() {
    for signal in [Signal::SIGINT, Signal::SIGTERM] {
        for stops in 0.. {
            let folder = small_folder();
            let was_writing = interrupt(&folder, signal, stops);
            assert_eq!(read(&folder, "out.mir"), SMALL, "{signal} at stop {stops}");
            assert_eq!(names_in(folder.path()), ["out.mir", "small.mir"], "{signal} at stop {stops}");
            if !was_writing {
                break;
            }
        }
    }
}

#[test]
fn a_kill_at_any_step_of_writing_leaves_the_old_file_whole() {
    for stops in 0.. {
        let folder = small_folder();
        let was_writing = interrupt(&folder, Signal::SIGKILL, stops);
        assert_eq!(read(&folder, "out.mir"), if was_writing { "old" } else { SMALL }, "stop {stops}");
        if !was_writing {
            assert!(stops >= 6, "it takes a write, a sync and a rename, with two stops each");
            break;
        }
    }
}

#[test]
fn a_signal_before_writing_leaves_the_old_file_and_no_other() {
    use std::os::unix::process::ExitStatusExt;
    for signal in [Signal::SIGTERM, Signal::SIGKILL] {
        let folder = small_folder();
        shell(folder.path(), "rm small.mir && mkfifo small.mir").success();
        let mut command = process::Command::new(PROGRAM);
        command.args(SCHEDULE_SMALL.split(' ')).args(["-o", "out.mir"]).current_dir(folder.path());
        let mut child = command.spawn().unwrap();
        // This returns once the command has opened its input, for which it then waits.
        let _input = fs::File::create(folder.path().join("small.mir")).unwrap();
        kill(Pid::from_raw(child.id().cast_signed()), signal).unwrap();
        assert_eq!(child.wait().unwrap().signal(), Some(signal as i32));
        assert_eq!(read(&folder, "out.mir"), "old");
        assert_eq!(names_in(folder.path()), ["out.mir", "small.mir"]);
    }
}

#[test]
fn permissions_are_kept_and_obeyed() {
    let folder = small_folder();
    let mode = |name| fs::metadata(folder.path().join(name)).unwrap().permissions().mode() & 0o777;
    let set_mode =
        |mode| fs::set_permissions(folder.path().join("out.mir"), Permissions::from_mode(mode)).unwrap();
    set_mode(0o444);
    shell(folder.path(), "small -o out.mir").code(2).stderr("out.mir: error: this file is read-only\n");
    assert_eq!(read(&folder, "out.mir"), "old");
    set_mode(0o606);
    shell(folder.path(), "umask 027; small -o out.mir && small -o new.mir").success();
    assert_eq!([mode("out.mir"), mode("new.mir")], [0o606, 0o640]);
}

#[test]
fn a_symbolic_link_stays_and_its_target_is_written() {
    let folder = small_folder();
    for target in ["out.mir", "absent.mir"] {
        shell(folder.path(), &format!("mkdir -p sub; ln -sf ../{target} sub/link; small -o sub/link"))
            .success();
        assert!(folder.path().join("sub/link").is_symlink() && read(&folder, target) == SMALL, "{target}");
    }
    for refused in
        ["ln -s loop loop; small -o loop", "small -o sub", "small -o folder/", "small -o folder/out.mir"]
    {
        shell(folder.path(), refused).code(2);
    }
    assert_eq!(names_in(folder.path()), ["absent.mir", "loop", "out.mir", "small.mir", "sub"]);
}

#[test]
fn a_descriptor_is_written_where_it_stands() {
    for (script, expected) in [
        ("small -o /dev/stdout >> out.mir", format!("old{SMALL}")),
        ("small -o /dev/fd/3 3>> out.mir", format!("old{SMALL}")),
        ("{ echo first; small -o /dev/stdout; echo last; } > out.mir", format!("first\n{SMALL}last\n")),
    ] {
        let folder = small_folder();
        shell(folder.path(), script).success();
        assert_eq!(read(&folder, "out.mir"), expected, "{script}");
    }
    let folder = small_folder();
    shell(folder.path(), "small -o /dev/stderr 2> out.mir").success();
    assert!(read(&folder, "out.mir").starts_with(&format!("{SMALL}f (gfx942)")));
}

#[test]
fn a_named_pipe_stays_a_pipe() {
    let folder = small_folder();
    shell(folder.path(), "mkfifo pipe; small -o pipe & cat pipe; wait $!").success().stdout(SMALL);
    assert!(fs::metadata(folder.path().join("pipe")).unwrap().file_type().is_fifo());
}
