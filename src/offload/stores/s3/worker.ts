import { serve } from '../../../system/worker.ts';
import { S3Store } from './s3-store.ts';
import { loadSettings, type S3Target } from './settings.ts';

// The SDK is held to a release that runs on Node 20. This thread has its own copy of the environment.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';

serve(async (target: S3Target) => new S3Store(await loadSettings(target)));
