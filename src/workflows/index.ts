export { scheduledRun } from './scheduled-run.js';
export { tradingPipeline } from './trading-pipeline.js';
export { accountGuard, orderLife } from './watchers.js';
