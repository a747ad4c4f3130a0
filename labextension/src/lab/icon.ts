import { LabIcon } from '@jupyterlab/ui-components';

export const agentIcon = new LabIcon({
  name: 'jupyter-acp:agent',
  svgstr: `<svg xmlns="http://www.w3.org/2000/svg" width="16" viewBox="0 0 24 24">
    <path class="jp-icon3" fill="#616161" fill-rule="evenodd" d="M4 3h16a2 2 0 012 2v11a2 2 0 01-2
    2h-9l-5 4v-4H4a2 2 0 01-2-2V5a2 2 0 012-2zm3.2 3.5L5.9 7.8l2.7 2.7-2.7 2.7 1.3
    1.3 4-4zM12.5 12.7v1.8H18v-1.8z"/></svg>`
});
