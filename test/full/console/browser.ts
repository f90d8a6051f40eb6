// Real Chromium, and tabs that fail their test if they log an error or ask anybody but the admin port.
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import type { ExecutionContext } from 'ava';
import { chromium, type Browser } from 'playwright-core';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome'];
/** Long, for a loaded machine. Only a failing test waits it out. */
const PATIENCE_MS = 60_000;

export function launchChromium() {
  const folders = process.env.PATH.split(delimiter);
  const executablePath = NAMES.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
  if (!executablePath) throw new Error('There is no Chromium on PATH. On Debian, run "apt-get install chromium".');
  const args = [
    '--disable-background-networking',
    '--disable-gpu',
    '--no-proxy-server',
    '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
  ];
  return chromium.launch({ executablePath, args });
}

export async function openTab(t: ExecutionContext, browser: Browser, adminUrl: string) {
  // The zone is not UTC, so that a time which is read or shown as local fails.
  const context = await browser.newContext({ timezoneId: 'Asia/Tokyo', ignoreHTTPSErrors: true });
  t.teardown(() => context.close());
  context.setDefaultTimeout(PATIENCE_MS);
  const page = await context.newPage();
  const faults: string[] = [];
  const excuses: RegExp[] = [];
  const urls: string[] = [];
  page.on('console', (message) => {
    if (!excuses.some((excuse) => excuse.test(message.text()))) faults.push(message.text());
  });
  page.on('pageerror', (error) => faults.push(error.stack));
  page.on('dialog', (dialog) => void (faults.push(`A dialog: ${dialog.message()}`), dialog.dismiss()));
  context.on('request', (request) => urls.push(request.url()));
  page.on('websocket', (socket) => urls.push(socket.url().replace(/^ws/, 'http')));

  return {
    page,
    urls,
    /** Chromium itself logs each request that fails. */
    excuse: (pattern: RegExp) => void excuses.push(pattern),
    visit: (place = '') => page.goto(`${adminUrl}/#/${place}`),
    sees: (text: string | RegExp) => page.getByText(text).first().waitFor(),
    press: (name: string) => page.getByRole('button', { name, exact: true }).click(),
    follow: (name: string) => page.getByRole('link', { name, exact: true }).first().click(),
    figure: (name: string) => page.getByRole('group', { name, exact: true }).locator('strong'),

    /** Waits until the elements that match have just these texts. */
    async shows(selector: string, texts: string[]) {
      const areShown = ([query, expected]) =>
        JSON.stringify([...document.querySelectorAll(query)].map((each) => each.textContent)) === expected;
      await page.waitForFunction(areShown, [selector, JSON.stringify(texts)]).catch(() => {});
      t.deepEqual(await page.locator(selector).allTextContents(), texts);
    },

    async close() {
      await page.close();
      t.deepEqual(faults, []);
      t.deepEqual(new Set(urls.map((url) => new URL(url).origin)), new Set([adminUrl]));
    },
  };
}
