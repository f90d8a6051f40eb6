import type { VNode } from 'preact';
import { Badge, type Tone } from '../parts/layout.tsx';

const TONES: Record<string, Tone> = { Stable: 'good', Empty: 'plain', Dead: 'bad' };

/** Every other state is a step of a rebalance. */
export function GroupState({ state }: { state: string }): VNode {
  return <Badge tone={TONES[state] ?? 'warn'}>{state}</Badge>;
}
