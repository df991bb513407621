// All browser code that depends on undocumented parts of Streamlit, for lack of a public equivalent.
// After an upgrade of Streamlit, run tests/browser/test_private_interfaces.py.

if (!window.hasStreamlitPatches) {
  window.hasStreamlitPatches = true; // Streamlit runs this script again whenever it remounts the element.

  const MIN_WIDTH_WITH_SIDEBAR_PX = 980;
  const POLL_INTERVAL_MS = 50;
  const MIN_IDLE_POLL_COUNT = 6;
  const MAX_POLL_COUNT = 400;

  // On a tablet in portrait orientation, the sidebar would leave too little width for the maps.
  function collapseSidebarIfNarrow() {
    const timer = setInterval(() => {
      const button = document.querySelector('[data-testid="stSidebarCollapseButton"] button');
      if (!button) return;
      clearInterval(timer);
      if (innerWidth < MIN_WIDTH_WITH_SIDEBAR_PX && button.closest('[aria-expanded="true"]')) button.click();
    }, POLL_INTERVAL_MS);
  }

  // Streamlit pushes a history entry for each change of the query string, but Back should leave the page.
  function replaceHistoryOnQueryChange() {
    const pushState = history.pushState.bind(history);
    history.pushState = (state, title, url) =>
      new URL(url, location).pathname === location.pathname
        ? history.replaceState(state, title, url)
        : pushState(state, title, url);
  }

  async function waitUntilScriptIdle() {
    let idleCount = 0;
    for (let pollCount = 0; idleCount < MIN_IDLE_POLL_COUNT && pollCount < MAX_POLL_COUNT; pollCount++) {
      await new Promise((resolve) => setTimeout(resolve, POLL_INTERVAL_MS));
      idleCount = document.querySelector('[data-test-script-state="notRunning"]') ? idleCount + 1 : 0;
    }
  }

  // A download is built from the last run, so a click after typing is deferred until the rerun has ended.
  function deferDownloadsAfterTyping() {
    let hasTyped = false;
    async function deferClick(event) {
      const button = event.target.closest?.('[data-testid="stDownloadButton"]');
      const widget = button?.closest('[class*="st-key-"]');
      if (!widget || !event.isTrusted || !hasTyped) return;
      event.stopPropagation();
      hasTyped = false;
      const keyClass = [...widget.classList].find((name) => name.startsWith("st-key-"));
      await waitUntilScriptIdle();
      document.querySelector(`.${CSS.escape(keyClass)} button`)?.click();
    }
    addEventListener("input", () => (hasTyped = true), { capture: true });
    addEventListener("click", deferClick, { capture: true });
  }

  collapseSidebarIfNarrow();
  replaceHistoryOnQueryChange();
  deferDownloadsAfterTyping();
}
