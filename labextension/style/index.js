import '../../jupyter_acp/render/style/content.css';
import '../../jupyter_acp/render/style/icons.css';
import '../../jupyter_acp/render/style/turn.css';
import '../../jupyter_acp/render/style/panels.css';
