import { errorName } from '../../../src/protocol/errors.ts';
import { CreateTopics, DeleteTopics, DescribeConfigs, Metadata } from '../../../src/protocol/generated/messages.ts';
import { batchOf, produce } from '../../support/records.ts';

export const NAMESPACE = 'acme.logs';

/** Calls an admin port, and throws its refusals with their status. */
export function adminOf({ adminUrl }: { adminUrl: string }, authorization?: string) {
  async function call(method: string, path: string, body?: object) {
    const headers = { ...(body && { 'content-type': 'application/json' }), ...(authorization && { authorization }) };
    const response = await fetch(adminUrl + path, { method, headers, body: JSON.stringify(body) });
    const lines = (await response.text()).split('\n').filter(Boolean);
    if (!response.ok) throw new Error(`${response.status} ${JSON.parse(lines[0]).message}`);
    return lines.map((line) => JSON.parse(line));
  }
  const show = async () => (await call('GET', `/namespaces/${NAMESPACE}`))[0];
  return {
    call,
    show,
    usage: async () => (await show()).usage,
    set: (changes: object) => call('PATCH', `/namespaces/${NAMESPACE}`, changes),
    adopt: async (request: object) => (await call('POST', `/namespaces/${NAMESPACE}/adopt`, request))[0],
    /** Creates a namespace and its tenant. */
    async found(settings = {}, users: string[] = [], name = NAMESPACE) {
      const [tenant] = name.split('.');
      await call('POST', '/tenants', { name: tenant });
      await call('POST', `/tenants/${tenant}/users`, { add: users });
      await call('POST', '/namespaces', { name, settings });
    },
  };
}

export async function tryCreate(wire, name: string, numPartitions = 1, validateOnly = false) {
  const topics = [{ name, numPartitions, replicationFactor: 1 }];
  return errorName((await wire.call(CreateTopics, 7, { topics, timeoutMs: 10_000, validateOnly })).topics[0].errorCode);
}

export async function tryDelete(wire, name: string) {
  return errorName(
    (await wire.call(DeleteTopics, 6, { topics: [{ name }], timeoutMs: 10_000 })).responses[0].errorCode,
  );
}

/** One record from long ago. */
export async function trySend(wire, name: string, sizeBytes = 10, partition = 0) {
  return errorName((await produce(wire, name, partition, batchOf(['x'.repeat(sizeBytes)]))).errorCode);
}

export async function namesOf(wire) {
  return (await wire.call(Metadata, 12, { topics: null })).topics.map(({ name }) => name).sort();
}

export async function retentionOf(wire, resourceName: string) {
  const resources = [{ resourceType: 2, resourceName, configurationKeys: ['retention.ms'] }];
  return Number((await wire.call(DescribeConfigs, 4, { resources })).results[0].configs[0].value);
}
