//! Every test from outside the crate. They are one program, since each program takes long to build.

mod answers;
mod architecture;
mod cli_batch;
mod cli_folder;
mod cli_mistakes;
mod cli_outputs;
mod cli_run;
mod common;
mod comparison;
mod data;
mod density;
mod diagnose;
mod diagnostics;
mod durability;
mod exact;
mod examples;
mod fingerprint;
mod gp;
mod hard_verdicts;
mod markov;
mod negative_binomial;
mod report;
mod reproducible;
mod shards;
mod slurm;
mod stored_folder;
