// The navigation, and the page that the URL names.
import type { VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { linkTo, usePlace, type Place } from './lib/place.ts';
import { useUser } from './lib/user.ts';
import { GroupPage } from './pages/group.tsx';
import { GroupsPage } from './pages/groups.tsx';
import { OverviewPage } from './pages/overview.tsx';
import { TopicPage } from './pages/topic.tsx';
import { TopicsPage } from './pages/topics.tsx';
import { Heading } from './parts/layout.tsx';
import { Empty } from './parts/notice.tsx';

const SECTIONS = [
  { id: 'overview', label: 'Overview', icon: 'M2 11h3l2.5-6 4 11 2.5-5h4' },
  { id: 'topics', label: 'Topics', icon: 'M10 3l8 4-8 4-8-4zM2 10.5l8 4 8-4M2 14l8 4 8-4' },
  {
    id: 'groups',
    label: 'Groups',
    icon: 'M8 9a3 3 0 100-6 3 3 0 000 6zM2 17a6 5.5 0 0112 0M14 3.5a3 3 0 010 5M16 12.5a6 6 0 012 4.5',
  },
];

function pageOf(section: string, { path: [, name, tab], query }: Place): VNode {
  if (section === 'overview') return <OverviewPage />;
  if (section === 'topics') {
    return name ? <TopicPage key={name} name={name} tab={tab} query={query} /> : <TopicsPage query={query} />;
  }
  if (section === 'groups') {
    return name === undefined ? <GroupsPage query={query} /> : <GroupPage key={name} id={name} query={query} />;
  }
  return (
    <>
      <Heading title="No such page" />
      <Empty title="The link may be cut short">
        Start again from <a href={linkTo([])}>the first page</a>.
      </Empty>
    </>
  );
}

export function Shell({ onSignOut }: { onSignOut?: () => void }): VNode {
  const user = useUser();
  const place = usePlace();
  const [section = user.mayDescribeCluster ? 'overview' : 'topics', name] = place.path;
  const main = useRef<HTMLElement>(null);
  // As after a page load, the keyboard and a screen reader start at the new content.
  useEffect(() => {
    if (!main.current!.contains(document.activeElement)) main.current!.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [section, name]);

  return (
    <div class="shell">
      <aside>
        <a class="brand" href={linkTo([])}>
          Varve
        </a>
        <nav aria-label="Sections">
          {SECTIONS.map(({ id, label, icon }) => (
            <a href={linkTo([id])} aria-current={id === section ? 'page' : undefined}>
              <svg viewBox="0 0 20 20" aria-hidden="true">
                <path d={icon} />
              </svg>
              {label}
            </a>
          ))}
        </nav>
        <footer>
          <span>{user.by === 'nothing' ? 'Sign-in is off' : user.principal.replace(/^User:/, '')}</span>
          {onSignOut && (
            <button class="link" onClick={onSignOut}>
              Sign out
            </button>
          )}
        </footer>
      </aside>
      <main ref={main} tabIndex={-1}>
        {pageOf(section, place)}
      </main>
    </div>
  );
}
