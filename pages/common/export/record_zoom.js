// Records the axes that the user zooms or pans in the `zoomedAxes` set of each chart, for print_drawing.js.

if (!window.hasZoomListener) {
  window.hasZoomListener = true; // Streamlit runs this script again whenever it remounts the element.

  function subscribeToRelayout(event) {
    const plot = event.target.closest?.(".js-plotly-plot");
    if (!plot || plot.zoomedAxes) return;
    plot.zoomedAxes = new Set();
    plot.on("plotly_relayout", (changes) => {
      for (const attribute of Object.keys(changes)) {
        const axis = attribute.match(/^([xy]axis\d*)\.range/)?.[1];
        if (axis) plot.zoomedAxes.add(axis);
      }
    });
  }

  // Plotly's events do not bubble, so each chart is subscribed to when the pointer or the focus enters it.
  for (const type of ["pointerover", "focusin"]) {
    addEventListener(type, subscribeToRelayout, { capture: true });
  }
}
