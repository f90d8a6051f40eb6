import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { ConsoleUser } from '../../console-session.ts';

export const UserContext = createContext<ConsoleUser | undefined>(undefined);

/** Only for what is shown once somebody has signed in. */
export function useUser(): ConsoleUser {
  return useContext(UserContext)!;
}
