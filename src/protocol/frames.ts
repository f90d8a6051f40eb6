import type { Api } from './codec.ts';
import type { Reader } from './reader.ts';
import type { Writer } from './writer.ts';

const API_VERSIONS_KEY = 18;

export interface RequestHeader {
  apiKey: number;
  version: number;
  correlationId: number;
  clientId: string | null;
}

/** Reads the part of a request's header that is the same in every version. */
export function readRequestHeader(reader: Reader): RequestHeader {
  return {
    apiKey: reader.int16(),
    version: reader.int16(),
    correlationId: reader.int32(),
    clientId: reader.takeNull(2) ? null : reader.string(),
  };
}

/** Reads the rest of a request. Spare bytes after it are accepted, because librdkafka sends some. */
export function readRequest<Request>(reader: Reader, api: Api<Request>, version: number): Request {
  reader.flexible = version >= api.request.firstFlexible;
  if (reader.hasTags()) reader.tags();
  return api.request.read(reader, version);
}

export function writeRequest<Input>(
  writer: Writer,
  api: Api<unknown, Input>,
  { version, correlationId, clientId }: Omit<RequestHeader, 'apiKey'>,
  request: Input,
): void {
  writer.sized(() => {
    writer.flexible = false;
    writer.int16(api.key);
    writer.int16(version);
    writer.int32(correlationId);
    if (clientId === null) writer.null(2);
    else writer.string(clientId);
    writer.flexible = version >= api.request.firstFlexible;
    writer.tags();
    api.request.write(writer, request, version);
  });
}

/** Reads what follows a response's correlation id. */
export function readResponse<Response>(
  reader: Reader,
  api: Api<unknown, unknown, Response>,
  version: number,
): Response {
  reader.flexible = version >= api.response.firstFlexible;
  if (api.key !== API_VERSIONS_KEY && reader.hasTags()) reader.tags();
  return api.response.read(reader, version);
}

export function writeResponse<Input>(
  writer: Writer,
  api: Api<unknown, unknown, unknown, Input>,
  { version, correlationId }: Pick<RequestHeader, 'version' | 'correlationId'>,
  response: Input,
): void {
  writer.sized(() => {
    writer.int32(correlationId);
    writer.flexible = version >= api.response.firstFlexible;
    // A client reads ApiVersions before it knows which headers the broker has, so that header never changes.
    if (api.key !== API_VERSIONS_KEY) writer.tags();
    api.response.write(writer, response, version);
  });
}
