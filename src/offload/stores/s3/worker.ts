import { serve } from '../../../system/worker.ts';
import { S3Store } from './s3-store.ts';
import { loadSettings, type S3Target } from './settings.ts';

// The SDK is held to a release that runs on Node 20. This thread has its own copy of the environment.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';

/** These would win over a profile's own settings. */
const OVERRIDING = /^AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN|(DEFAULT_)?REGION|ENDPOINT_URL(_S3)?)$/;

serve(async ({ profile, ...target }: S3Target & { profile?: string }) => {
  if (profile !== undefined) {
    for (const name of Object.keys(process.env)) if (OVERRIDING.test(name)) delete process.env[name];
    process.env.AWS_PROFILE = profile;
  }
  return new S3Store(await loadSettings(target));
});
