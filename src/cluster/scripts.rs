//! The batch scripts. They hold no `#SBATCH` lines, whose quoting rules are not the shell's.

use crate::{Error, Result};

/// The end of a task's script, which runs the function `shard`.
const SUPERVISE: &str = r#"# Slurm signals this shell, and would end the job with it. So it passes signals on, and outlives the shard.
pid='' signalled='' cancelled=''
relay() {
    signalled=1
    [[ -z $pid ]] || kill -USR1 "$pid" 2>/dev/null
}
trap relay USR1
trap 'cancelled=1; relay' TERM INT
shard &
pid=$!
[[ -z $signalled ]] || relay
while :; do
    signalled=''
    wait "$pid"
    status=$?
    [[ -n $signalled ]] || break
done

# 75: stopped and saved. 138: USR1 came before the work began.
if [[ -z $cancelled ]] && ((status == 75 || status == 138)); then
    if ((${SLURM_RESTART_COUNT:-0} < requeues)); then
        echo "Requeuing task $SLURM_ARRAY_TASK_ID."
        # Not SLURM_JOB_ID: one task shares that id with the whole array.
        scontrol requeue "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"
    else
        echo "Not requeued, since slurm.requeues is $requeues. Submit again to go on."
    fi
fi
exit "$status"
"#;

/// Words as a shell command line.
pub(super) fn quoted<'a>(words: impl IntoIterator<Item = &'a String>) -> Result<String> {
    shlex::try_join(words.into_iter().map(String::as_str))
        .map_err(|_| Error::input("a path or option has a NUL character").with_help("remove it"))
}

/// The script of an array task, which adds `--shard` to the `run` command and logs in `folder`.
pub(super) fn task(folder: &String, run: &[String], tasks: u32, requeues: u32) -> Result<String> {
    let (folder, run) = (quoted([folder])?, quoted(run)?);
    Ok(format!(
        r#"#!/bin/bash
# Runs one shard. Slurm sends USR1 before the time limit: the shard then saves, and the task is requeued.
exec >>{folder}/"task-$SLURM_ARRAY_TASK_ID.log" 2>&1
requeues={requeues}

shard() {{
    exec {run} --shard "$SLURM_ARRAY_TASK_ID/{tasks}"
}}

{SUPERVISE}"#
    ))
}

/// The script that joins the shards, and logs in `folder`.
pub(super) fn merge(folder: &String, merge: &[String]) -> Result<String> {
    let (folder, merge) = (quoted([folder])?, quoted(merge)?);
    Ok(format!(
        "#!/bin/bash
# Joins the shards, or names those that are missing.
exec >>{folder}/merge.log 2>&1
exec {merge}
"
    ))
}
