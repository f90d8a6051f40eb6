import type { Handler } from '../../handler.ts';
import { saslAuthenticate, saslHandshake } from './sasl.ts';

export const signInHandlers: readonly Handler[] = [saslHandshake, saslAuthenticate];
