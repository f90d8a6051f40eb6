import { spawnService } from '../../system/worker.ts';
import type { ObjectStore } from '../object-store.ts';
import { normalizeEndpoint, parseArchiveUrl } from './archive-url.ts';
import { FolderStore } from './folder-store.ts';

export { normalizeArchiveUrl } from './archive-url.ts';

export interface ArchiveLocation {
  /** `s3://bucket/prefix` or `file:///path`. */
  url: string;
  /** An S3 server other than AWS. */
  endpoint?: string;
  /** An AWS profile that stands in for the AWS variables. */
  profile?: string;
}

/** Touches nothing until the first call. S3 gets a thread of its own, which alone loads the SDK. */
export function openStore({ url, endpoint, profile }: ArchiveLocation): ObjectStore {
  const parsed = parseArchiveUrl(url);
  if ('folder' in parsed) return new FolderStore(parsed.folder);
  const target = { ...parsed, profile, endpoint: endpoint === undefined ? undefined : normalizeEndpoint(endpoint) };
  return spawnService<ObjectStore>(new URL('./s3/worker.ts', import.meta.url), target);
}
