// The tab's stand-in for its user's password. Session storage outlives a reload, and not the tab.
const KEY = 'varve-ticket';

let ticket: string | undefined;
try {
  ticket = sessionStorage.getItem(KEY) ?? undefined;
} catch {
  // The browser's settings forbid storage, so a reload asks again.
}

export function currentTicket(): string | undefined {
  return ticket;
}

export function keepTicket(next: string | undefined): void {
  ticket = next;
  try {
    if (next) sessionStorage.setItem(KEY, next);
    else sessionStorage.removeItem(KEY);
  } catch {
    // As above.
  }
}
