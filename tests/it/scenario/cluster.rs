//! A cluster in this process, and the property that it changes no result.

use std::path::PathBuf;
use std::sync::Arc;

use loadgate::{Answer, Check, Cluster};

use super::differential::{Comparison, Execution, assert_same_output};
use super::observe;

/// It runs a task when its answer is wanted.
pub struct Inline {
    pub task_bytes: u64,
}

impl Cluster for Inline {
    fn start(&self, task: Vec<u8>) -> loadgate::Result<Answer> {
        Ok(Box::new(move || loadgate::run_task(&task)))
    }

    fn slots(&self) -> usize {
        2
    }

    fn task_bytes(&self) -> u64 {
        self.task_bytes
    }
}

/// Compares a cluster with one machine, on a scenario's files.
pub struct ClusterComparison<'a> {
    comparison: &'a Comparison<'a>,
    paths: Vec<PathBuf>,
    cluster: Arc<Inline>,
    execution: Execution,
}

impl<'a> ClusterComparison<'a> {
    /// Writes each file, truncated to `max_tasks` tasks of `task_bytes`. A task costs as much as a whole
    /// local run, because its worker parses the SQL and the file's first row.
    pub fn new(
        comparison: &'a Comparison,
        task_bytes: usize,
        max_tasks: usize,
        execution: Execution,
    ) -> Self {
        let mut paths = Vec::new();
        for (index, file) in comparison.scenario.files.iter().enumerate() {
            let path = comparison.get_path(&index.to_string());
            std::fs::write(&path, &file[..file.len().min(max_tasks * task_bytes)]).unwrap();
            paths.push(path);
        }
        Self { comparison, paths, cluster: Arc::new(Inline { task_bytes: task_bytes as u64 }), execution }
    }

    fn create_local_check(&self) -> Check<'static> {
        self.comparison.create_check(&self.paths).threads(1)
    }

    fn create_cluster_check(&self) -> Check<'static> {
        self.execution.apply(self.comparison.create_check(&self.paths)).cluster(self.cluster.clone())
    }

    /// Compares the report and the rejects.
    pub fn assert_checks_agree(&self) {
        let fail_fast = self.comparison.options.fail_fast;
        let expected = observe(self.create_local_check().fail_fast(fail_fast));
        expected.assert_same(&observe(self.create_cluster_check().fail_fast(fail_fast)), self.execution);
        let report = self.create_cluster_check().fail_fast(fail_fast).run().unwrap();
        assert_eq!(expected.report, report, "without a reject callback");
    }

    /// Compares the report and the rows of `convert`.
    pub fn assert_conversions_agree(&self) {
        let (expected_report, expected_rows) = self.comparison.convert(self.create_local_check());
        if expected_report.is_none() {
            return;
        }
        let (report, rows) = self.comparison.convert(self.create_cluster_check());
        assert_eq!(expected_report, report);
        assert_same_output(&expected_rows, &rows, self.execution);
    }
}
