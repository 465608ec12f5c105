//! Planning with sort-merge joins, which can spill to disk where hash joins cannot.

use std::sync::Arc;

use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::ExecutionPlan;

/// Returns `state` changed so that it plans merge joins.
pub fn with_merge_joins(state: SessionState) -> SessionState {
    // The planner chooses them only for several partitions, and the optimizer is what would create those.
    let config = state
        .config()
        .clone()
        .with_target_partitions(2)
        .set_bool("datafusion.optimizer.prefer_hash_join", false);
    let builder = SessionStateBuilder::new_from_existing(state.clone()).with_config(config);
    builder.with_physical_optimizer_rules(vec![Arc::new(OriginalOptimizer(state))]).build()
}

/// Applies the optimizer rules of a state with that state's own options.
#[derive(Debug)]
struct OriginalOptimizer(SessionState);

impl PhysicalOptimizerRule for OriginalOptimizer {
    fn optimize(&self, plan: Arc<dyn ExecutionPlan>, _: &ConfigOptions) -> Result<Arc<dyn ExecutionPlan>> {
        self.0
            .physical_optimizers()
            .iter()
            .try_fold(plan, |plan, rule| rule.optimize(plan, self.0.config_options()))
    }

    fn name(&self) -> &str {
        "original_optimizer"
    }

    fn schema_check(&self) -> bool {
        false
    }
}
