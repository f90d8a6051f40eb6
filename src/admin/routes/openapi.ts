import { anyUser } from '../permission.ts';
import { route } from '../route.ts';

export const openApiRoutes = [
  route({
    method: 'GET',
    path: '/openapi.json',
    summary: 'This API, as an OpenAPI 3.1 document.',
    permission: anyUser,
    handle: async (): Promise<object> => (await import('../openapi/document.ts')).openApiDocument(),
  }),
];
