// Where the user is. It lives in the URL's fragment, which no browser rewrites, so even a group named `..` has a link.
import { useEffect, useState } from 'preact/hooks';
import { withQuery, type Query } from './api.ts';

export interface Place {
  path: string[];
  query: URLSearchParams;
}

export function linkTo(path: string[], query?: Query): string {
  return withQuery(`#/${path.map(encodeURIComponent).join('/')}`, query);
}

/** `replace` leaves no step for the back button. */
export function goTo(link: string, how: 'assign' | 'replace' = 'assign'): void {
  location[how](link);
}

function decode(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

function currentPlace(): Place {
  const [, path = '', query] = /^#\/?([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  return { path: path ? path.split('/').map(decode) : [], query: new URLSearchParams(query) };
}

export function usePlace(): Place {
  const [place, setPlace] = useState(currentPlace);
  useEffect(() => {
    const update = (): void => setPlace(currentPlace());
    addEventListener('hashchange', update);
    update();
    return () => removeEventListener('hashchange', update);
  }, []);
  return place;
}
