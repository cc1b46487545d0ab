import { type Metric, readMetrics } from '../desk/monitoring/metrics.js';
import { type Route, route } from './route.js';

const escaped = (value: string): string => value.replace(/[\\"]/g, '\\$&').replaceAll('\n', '\\n');

function linesOf({ name, type, help, samples }: Metric): string[] {
  const lines = samples.map((sample) => {
    const labels = Object.entries(sample.labels).map(([label, value]) => `${label}="${escaped(value)}"`);
    return `bullpen_${sample.name}${labels.length > 0 ? `{${labels.join(',')}}` : ''} ${sample.value}`;
  });
  return [`# HELP bullpen_${name} ${help}`, `# TYPE bullpen_${name} ${type}`, ...lines];
}

export const metricsRoutes: Route[] = [
  route({
    method: 'get',
    path: '/metrics',
    role: 'viewer',
    summary: "Metrics in Prometheus's text format",
    reply: 'text/plain',
    async handle({ desk }): Promise<Response> {
      const text = `${(await readMetrics(desk)).flatMap(linesOf).join('\n')}\n`;
      return new Response(text, { headers: { 'content-type': 'text/plain; version=0.0.4; charset=utf-8' } });
    },
  }),
];
