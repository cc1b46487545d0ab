import * as z from 'zod';
import { errorSchema, type Route, route } from './route.js';

function jsonSchema(schema: z.ZodType, io: 'input' | 'output'): z.core.JSONSchema.BaseSchema {
  const { $schema: _, ...rest } = z.toJSONSchema(schema, { io });
  return rest;
}

const asJson = (schema: object): object => ({ 'application/json': { schema } });

function parameters(place: 'path' | 'query' | 'header', schema: z.ZodType | undefined): object[] {
  const { properties = {}, required = [] } = schema ? jsonSchema(schema, 'input') : {};
  return Object.entries(properties).map(([name, one]) => {
    return { name, in: place, required: required.includes(name), schema: one };
  });
}

function operation({ method, path, role, summary, params, query, headers, body, reply }: Route): object {
  const content = typeof reply === 'string' ? { [reply]: {} } : asJson(jsonSchema(reply, 'output'));
  return {
    operationId: [method, ...(path.match(/\w+/g) ?? [])].join('-'),
    summary,
    security: role === 'anyone' ? [] : [{ token: [role] }],
    parameters: [...parameters('path', params), ...parameters('query', query), ...parameters('header', headers)],
    ...(body && { requestBody: { required: !body.safeParse({}).success, content: asJson(jsonSchema(body, 'input')) } }),
    responses: {
      200: { description: 'Done', content },
      default: { description: 'The cause and the cure', content: asJson({ $ref: '#/components/schemas/Error' }) },
    },
  };
}

function documentOf(routes: Route[], version: string): object {
  const paths: Record<string, object> = {};
  // What is open and no JSON is one of the console's files.
  for (const one of routes.filter(({ role, reply }) => role !== 'anyone' || typeof reply !== 'string')) {
    const path = one.path.replace(/:(\w+)/g, '{$1}');
    paths[path] = { ...paths[path], [one.method]: operation(one) };
  }
  return {
    openapi: '3.1.0',
    info: { title: 'Bullpen', version, description: 'Each operation names the least role that it needs.' },
    paths,
    components: {
      schemas: { Error: jsonSchema(errorSchema, 'output') },
      securitySchemes: { token: { type: 'http', scheme: 'bearer' } },
    },
  };
}

/** The routes, and one more that describes them all. */
export function withOpenApi(routes: Route[]): Route[] {
  let document: object | undefined;
  const own = route({
    method: 'get',
    path: '/api/openapi.json',
    role: 'viewer',
    summary: 'This document',
    reply: 'application/json',
    handle({ app }): Response {
      document ??= documentOf([own, ...routes], app.ports.build);
      return Response.json(document);
    },
  });
  return [own, ...routes];
}
