// Refreshes the counts without reloading the page, which would lose what is typed in the form.
const live = document.getElementById("live");
const state = document.getElementById("state");

setInterval(async () => {
  // Replacing the tables would also drop a selection, or the place of someone scrolling one.
  if (document.hidden || !getSelection().isCollapsed || live.contains(document.activeElement)) return;
  const response = await fetch("live").catch(() => null);
  state.textContent = response?.ok ? "live" : "not answering";
  if (response?.ok) live.innerHTML = await response.text();
}, 2000);
