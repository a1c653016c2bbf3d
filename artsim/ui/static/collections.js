// Uploads a collection's files one at a time, keeping each file's relative path on the client.
window.artsimUploads = (() => {
  let serverPaths = new Map(); // by relative path
  let pendingCount = 0, failedPaths = [], queue = Promise.resolve(), dropzone;

  function renderStatus() {
    const totalCount = serverPaths.size + pendingCount;
    const label = totalCount === 1 && !pendingCount ? [...serverPaths.keys()][0] : `${totalCount} files`;
    const status = pendingCount ? `Uploading ${serverPaths.size + 1} of ${totalCount}…` : totalCount ? `Ready to add: ${label}.` : "";
    const errorMessage = failedPaths.length ? ` Could not upload ${failedPaths.slice(0, 5).join(", ")} (${failedPaths.length} in all).` : "";
    dropzone.querySelector("[role=status]").textContent = status + errorMessage;
  }

  async function* iterateFiles(entry) {
    if (entry.isFile) return yield [entry.fullPath.slice(1), await new Promise((resolve, reject) => entry.file(resolve, reject))];
    const reader = entry.createReader();
    for (let children; (children = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length; )
      for (const child of children) yield* iterateFiles(child);
  }

  function clearUploads() {
    queue = queue.then(() => {
      [serverPaths, failedPaths] = [new Map(), []];
      renderStatus();
    });
  }

  function attachDropzone(element, uploadFile) {
    dropzone = element;
    function enqueueUpload(path, file) {
      pendingCount += 1;
      renderStatus();
      queue = queue.then(async () => {
        try {
          serverPaths.set(path, (await uploadFile(file)).path);
        } catch {
          failedPaths.push(path);
        }
        pendingCount -= 1;
        renderStatus();
      });
    }
    element.addEventListener("click", ({ target }) => {
      if (target.dataset.choose) document.getElementById(target.dataset.choose).click();
      if ("clear" in target.dataset) clearUploads();
    });
    element.addEventListener("change", ({ target }) => {
      for (const file of target.files) enqueueUpload(file.webkitRelativePath || file.name, file);
      target.value = "";
    });
    element.addEventListener("dragover", (event) => event.preventDefault());
    element.addEventListener("drop", async (event) => {
      event.preventDefault();
      const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry());
      for (const entry of entries.filter(Boolean))
        for await (const [path, file] of iterateFiles(entry)) enqueueUpload(path, file);
    });
  }

  // Resolves to the `uploads_json` argument of `stage_uploaded_files`.
  async function waitForUploads() {
    do await queue;
    while (pendingCount);
    return JSON.stringify([...serverPaths]);
  }

  return { attachDropzone, clearUploads, waitForUploads };
})();

// The review before an add. A button's click and a column's new target both fire `click`.
window.artsimReview = {
  attachPanel(element, trigger) {
    element.addEventListener("click", ({ target }) => {
      if (target.dataset.action) trigger("click", { action: target.dataset.action });
    });
    element.addEventListener("change", ({ target }) => {
      trigger("click", { action: `column:${target.value}:${target.dataset.header}` });
    });
    // Gradio patches elements in place, and a select that the user has changed ignores `selected`.
    new MutationObserver(() => {
      for (const option of element.querySelectorAll("option[selected]")) option.selected = true;
    }).observe(element, { subtree: true, childList: true, attributeFilter: ["selected"] });
  },
};
