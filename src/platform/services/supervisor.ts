import { randomUUID } from 'node:crypto';
import type { Socket } from 'node:net';
import type { Endpoints, ServerLaunch, ServiceStatus } from '../../ports/services.js';
import { Child, type ChildEvents } from './child.js';
import { pointToLog, readRecord, writeRecord } from './layout.js';
import { LOOPBACK, type Ports } from './ports.js';
import { type Acquire, addressesIn, hostsWorker, type Launch, type Request, receive, send } from './protocol.js';
import { httpSpec, redisPassword, redisSpec, temporalSpec, uiAddress, workerSpec } from './specs.js';

const START_TIMEOUT_MS = 60_000;
/** A server of the user's is already up, so a long wait would only hide a wrong address. */
const CONNECT_TIMEOUT_MS = 20_000;

interface Hold {
  request: Acquire;
  granted: boolean;
}

function addressOf({ settings: { host, port } }: ServerLaunch): string {
  const name = host === '0.0.0.0' || host === '::' ? LOOPBACK : host;
  return `http://${name.includes(':') ? `[${name}]` : name}:${port}`;
}

/** Keeps one home's processes running for as long as a connection holds them. */
export class Supervisor {
  private readonly token = randomUUID();
  private readonly addresses = addressesIn(process.env);
  private readonly holds = new Map<Socket, Hold>();
  private readonly endpoints: Endpoints;
  private readonly temporal: Child | null;
  private readonly redis: Child | null;
  private readonly worker: Child;
  private readonly http: Child;
  /** Null until `up` asks for the HTTP server. */
  private httpLaunch: ServerLaunch | null = null;
  private workerArgument: string | undefined;
  private kept = false;
  private closing = false;
  private recorded = false;

  constructor(
    private readonly launch: Launch,
    private readonly ports: Ports,
  ) {
    const { home, temporal, redis } = launch;
    const events: ChildEvents = { changed: () => this.reconcile(), gaveUp: (message) => this.fail(message) };
    const ui = temporal ? uiAddress(home) : null;
    this.endpoints = {
      temporal: this.addresses.temporal ?? `${LOOPBACK}:${ports.temporal}`,
      temporalUi: ui && `http://${ui}:${ports.temporalUi}`,
      redis: redis ? `redis://:${redisPassword(home)}@${LOOPBACK}:${ports.redis}` : this.addresses.redis,
    };
    this.temporal = temporal ? new Child(temporalSpec(home, temporal, ports, ui), events) : null;
    this.redis = redis ? new Child(redisSpec(home, redis, ports.redis), events) : null;
    const argument = (): string => this.workerArgument ?? 'null';
    this.worker = new Child(workerSpec(launch, this.endpoints, argument), events);
    const http = httpSpec(home, this.endpoints, () => JSON.stringify(this.httpLaunch));
    this.http = new Child(http, { ...events, gaveUp: (message) => this.dropHttp(message) });
    this.record();
  }

  accept(socket: Socket): void {
    socket.on('close', () => this.release(socket));
    receive<Request & { token: string }>(socket, (request) => {
      if (request.token !== this.token) socket.destroy();
      // No reply: the connection closes when this process ends, and its owner then starts a new supervisor.
      else if (this.closing) return;
      else if (request.kind === 'acquire') this.acquire(socket, request);
      else if (request.kind === 'release') this.release(socket);
      else send(socket, { kind: 'status', status: this.status() });
    });
  }

  closeIfIdle(): void {
    if (this.holds.size === 0 && !this.kept) void this.close();
  }

  /** With its home deleted, no command could ever find these processes again. */
  closeIfOrphaned(): void {
    if (readRecord(this.launch.home)?.token !== this.token) void this.close();
  }

  async close(): Promise<void> {
    if (this.closing) return;
    this.closing = true;
    // The worker goes first, because it needs the servers to finish what it is doing.
    await Promise.all([this.http.stop(), this.worker.stop()]);
    await Promise.all(this.servers().map((server) => server.stop()));
    process.exit();
  }

  /** Tells those still waiting why, and closes. */
  fail(message: string): void {
    console.error(`${new Date().toISOString()} ${message}`);
    for (const [socket, hold] of this.holds) {
      if (!hold.granted) send(socket, { kind: 'refused', code: 'service_failed', message });
    }
    void this.close();
  }

  /** Trading goes on without it. */
  private dropHttp(message: string): void {
    console.error(`${new Date().toISOString()} ${message}`);
    this.httpLaunch = null;
    for (const [socket, { granted, request }] of this.holds) {
      if (granted || !request.server) continue;
      send(socket, { kind: 'refused', code: 'service_failed', message });
      this.holds.set(socket, { request, granted: true }); // Answered, so that it is never kept.
    }
  }

  private wantHttp({ server, workerOptions: options }: Acquire): void {
    if (server === undefined) return;
    const settings = { ...server, port: server.port ?? this.ports.server };
    const launch = { settings, temporalUi: this.endpoints.temporalUi, options };
    if (JSON.stringify(launch) === JSON.stringify(this.httpLaunch)) return;
    this.httpLaunch = launch;
    void this.http.stop();
  }

  private acquire(socket: Socket, request: Acquire): void {
    const conflict = this.conflictWith(request);
    if (conflict) {
      send(socket, { kind: 'refused', code: 'bad_input', message: conflict });
      return;
    }
    const argument = JSON.stringify(request.workerOptions ?? null);
    if (this.workerArgument === undefined || (request.keep && argument !== this.workerArgument)) {
      this.workerArgument = argument;
      void this.worker.stop();
    }
    this.wantHttp(request);
    const hold = { request, granted: false };
    this.holds.set(socket, hold);
    const timeoutMs = this.temporal ? START_TIMEOUT_MS : CONNECT_TIMEOUT_MS;
    setTimeout(() => this.refuseIfWaiting(socket, hold, timeoutMs), timeoutMs);
    this.reconcile();
  }

  private conflictWith({ addresses }: Acquire): string | undefined {
    const refusal = (started: string): string =>
      `The services of ${this.launch.home} were started ${started}. Do the same here, or run "bullpen down" first.`;
    const differs = (['temporal', 'redis'] as const).find(
      (name) => addresses[name] !== this.addresses[name] && addresses[name] !== this.endpoints[name],
    );
    if (differs) {
      const variable = differs === 'temporal' ? 'TEMPORAL_ADDRESS' : 'REDIS_URL';
      return refusal(this.addresses[differs] ? `with another ${variable}` : `without ${variable}`);
    }
    return addresses.namespace === this.addresses.namespace ? undefined : refusal('with another TEMPORAL_NAMESPACE');
  }

  private refuseIfWaiting(socket: Socket, hold: Hold, timeoutMs: number): void {
    if (hold.granted || !this.holds.has(socket)) return;
    const { label, log } = ([...this.servers(), this.worker].find((child) => !child.ready) ?? this.http).spec;
    const hint = this.temporal ? '' : ` Check that Temporal answers at ${this.endpoints.temporal}.`;
    const message = `${label} was not ready after ${timeoutMs / 1000} s.${hint} ${pointToLog(log)}`;
    send(socket, { kind: 'refused', code: 'service_failed', message });
  }

  private release(socket: Socket): void {
    if (!this.holds.delete(socket)) return;
    // An `up` that was interrupted leaves no server on the services of another command.
    if (!this.kept && ![...this.holds.values()].some(({ request }) => request.server)) {
      this.httpLaunch = null;
      void this.http.stop();
    }
    this.closeIfIdle();
    if (!this.closing) send(socket, { kind: 'released' });
    this.reconcile();
  }

  /** Starts whatever should run and does not, then grants the holds that were waiting for it. */
  private reconcile(): void {
    if (this.closing) return;
    for (const server of this.servers()) server.start();
    const needsWorker = hostsWorker(process.env) && this.workerHolds().length === 0;
    if (needsWorker) this.worker.start();
    if (this.httpLaunch !== null) this.http.start();
    this.record();
    if (!this.servers().every((server) => server.ready) || (needsWorker && !this.worker.ready)) return;
    for (const [socket, hold] of this.holds) {
      if (hold.granted || (hold.request.server && !this.http.ready)) continue;
      hold.granted = true;
      // Only now, so that an `up` that fails or is interrupted leaves nothing behind.
      this.kept ||= hold.request.keep === true;
      send(socket, { kind: 'status', status: this.status() });
    }
  }

  private servers(): Child[] {
    return [this.temporal, this.redis].filter((server) => server !== null);
  }

  private workerHolds(): Hold[] {
    return [...this.holds.values()].filter((hold) => hold.request.role === 'worker');
  }

  private status(): ServiceStatus {
    return {
      endpoints: this.endpoints,
      server: this.httpLaunch && addressOf(this.httpLaunch),
      kept: this.kept,
      serving: this.worker.ready || this.workerHolds().some((hold) => hold.granted),
      pids: {
        supervisor: process.pid,
        temporal: this.temporal?.pid ?? null,
        redis: this.redis?.pid ?? null,
        worker: this.worker.pid,
        server: this.http.pid,
      },
    };
  }

  private record(): void {
    try {
      writeRecord(this.launch.home, { port: this.ports.supervisor, token: this.token, pids: this.status().pids });
      this.recorded = true;
    } catch (error) {
      // The record before still leads here, and a full disk must not end the Redis that a kill would need.
      if (!this.recorded) throw error;
    }
  }
}
