export { tradingPipeline } from './trading-pipeline.js';
export { accountGuard, orderLife, scheduledRun } from './watchers.js';
