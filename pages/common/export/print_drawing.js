// Renders a figure for print with the page's Plotly and sends the SVG to the server, which needs no Chrome.

// Returns `spec` with the user's changes to the `plot` element: hidden series, the animation frame, the zoom.
// The ranges of `windowedAxes` are fixed by the export settings. record_zoom.js sets `plot.zoomedAxes`.
function applyUserChanges(spec, plot, windowedAxes) {
  if (!plot?.data || plot.data.length !== spec.data.length) return spec;
  const data = spec.data.map((trace, index) => {
    const { x, y, visible } = plot.data[index];
    return { ...trace, ...(plot.layout.sliders && { x, y }), visible: (visible ?? true) === true };
  });
  const layout = { ...spec.layout };
  for (const axis of plot.zoomedAxes ?? []) {
    const { range, autorange } = plot.layout[axis] ?? {};
    if (range && autorange !== true && !windowedAxes.includes(axis)) {
      layout[axis] = { ...layout[axis], range: [...range], autorange: false };
    }
  }
  return { data, layout };
}

async function renderSvg({ spec, family, fontUrl, chartKey, windowedAxes }) {
  // Plotly positions text by its measured width, so the font must be loaded first.
  const font = await new FontFace(family, `url(${fontUrl})`).load();
  document.fonts.add(font);
  try {
    const plot = document.querySelector(`.st-key-${chartKey} .js-plotly-plot`);
    const figure = applyUserChanges(JSON.parse(spec), plot, windowedAxes);
    const { width, height } = figure.layout;
    return await window.Plotly.toImage(figure, { format: "svg", width, height, imageDataOnly: true });
  } finally {
    document.fonts.delete(font);
  }
}

export default function ({ data, parentElement, setStateValue }) {
  const { requestId } = data;
  if (parentElement.requestId === requestId) return;
  parentElement.requestId = requestId;
  renderSvg(data)
    .catch(() => "") // The server reports an empty SVG as a failure.
    .then((svg) => parentElement.requestId === requestId && setStateValue("rendered", { requestId, svg }));
}
