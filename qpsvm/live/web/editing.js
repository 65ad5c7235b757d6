// The changes of the points, which the pointer, the keys and the buttons share.

export function addPoint({ store }, place, gesture) {
  const { points } = store.state;
  store.edit({ points: [...points, [...place, store.local.brush]] }, gesture);
  store.set({ selected: points.length });
}

export function movePoint({ store }, row, [across, up], gesture) {
  const { points } = store.state;
  const [oldAcross, oldUp, label] = points[row];
  if (across === oldAcross && up === oldUp) return;
  store.edit({ points: points.with(row, [across, up, label]) }, gesture);
}

/** Put a point into the next class. */
export function relabelPoint({ store, frame }, row) {
  if (row === null || !frame.has_classes) return;
  const { points, classes } = store.state;
  const [across, up, label] = points[row];
  store.edit({ points: points.with(row, [across, up, (label + 1) % classes.length]) });
}

export function deletePoint({ store }, row) {
  if (row === null) return;
  store.set({ selected: null, lit: null, grip: null });
  store.edit({ points: store.state.points.toSpliced(row, 1) });
}

export function addClass({ store, frame }) {
  const { classes } = store.state;
  if (classes.includes(frame.next_class)) return; // the frame is not yet up to date
  store.edit({ classes: [...classes, frame.next_class] });
  store.set({ brush: classes.length });
}
