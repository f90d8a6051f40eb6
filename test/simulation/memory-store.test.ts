import { readFileSync } from 'node:fs';
import { testStoreContract } from '../offload/stores/contract.ts';
import { Bucket, MemoryStore } from './world/bucket.ts';

const bucket = new Bucket();
testStoreContract('memory', { url: 's3://bucket' }, () => new MemoryStore(bucket, readFileSync));
